"""Read a GPU's compiled program from XLA's text, and add up what one turn of a loop launches and moves."""

import json
import math
import re
from dataclasses import astuple, dataclass, replace
from functools import cached_property

_NO_KERNEL = {"parameter", "constant", "bitcast", "tuple", "get-tuple-element", "opt-barrier", "after-all", "copy-done"}
_READS_A_PART = {"slice", "dynamic-slice", "gather"}
# The model: a kernel takes the longer of a launch and its bytes at full bandwidth. Arithmetic and caches are left out.
_LAUNCH_SECONDS, _WAIT_SECONDS, _BYTES_A_SECOND = 2.5e-6, 15e-6, 3e12
_UPDATE_OPERAND = {"dynamic-update-slice": 1, "scatter": -1}  # these write in place


@dataclass(frozen=True)
class Cost:
    kernels: float = 0
    host_waits: float = 0
    bytes: float = 0
    seconds: float = 0  # modelled
    waits_in_loops: float = 0  # those within a loop of known length, such as a rollout

    @classmethod
    def of_kernel(cls, moved: float) -> "Cost":
        return cls(kernels=1, bytes=moved, seconds=max(_LAUNCH_SECONDS, moved / _BYTES_A_SECOND))

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    def __mul__(self, times: float) -> "Cost":
        return Cost(*(times * amount for amount in astuple(self)))


_WAIT = Cost(host_waits=1, seconds=_WAIT_SECONDS)


@dataclass(frozen=True)
class Instruction:
    name: str
    shape: str
    opcode: str
    operands: list[str]
    attributes: str

    @cached_property
    def bytes(self) -> float:
        arrays = re.findall(r"\b[a-z]+(\d*)\w*\[([\d,]*)\]", self.shape)
        return sum(int(bits or 8) * math.prod(json.loads(f"[{sides}]")) for bits, sides in arrays) / 8

    @property
    def trips(self) -> int | None:
        known = re.search(r'"known_trip_count":\{"n":"(\d+)"', self.attributes)
        return int(known[1]) if known else None

    def computations(self, attribute: str) -> list[str]:
        listed = re.search(rf"\b{attribute}=\{{?((?:%[\w.-]+(?:, )?)+)", self.attributes)
        return _names(listed[1]) if listed else []


def _names(text: str) -> list[str]:
    return re.findall(r"%([\w.-]+)", text)


def _instruction(line: str) -> Instruction:
    name, rest = line.split(" = ", 1)
    shape, opcode, rest = re.split(r" ([a-z][\w-]*)\(", rest, maxsplit=1)
    operands, _, attributes = rest.partition(")")
    return Instruction(_names(name)[0], shape, opcode, _names(operands), attributes)


class Program:
    def __init__(self, text: str) -> None:
        blocks = re.findall(r"^(?:ENTRY )?%(\S+) \(.*\{\n((?:  .*\n)+)\}", text, re.MULTILINE)
        [self._entry] = re.findall(r"^ENTRY %(\S+)", text, re.MULTILINE)
        self._bodies = {
            name: {item.name: item for item in map(_instruction, lines.splitlines())} for name, lines in blocks
        }

    def whole(self) -> Cost:
        return self._cost(self._entry)

    def turn_of_loop(self, trips: int) -> Cost:
        """The loop is told from the others by its number of trips. XLA may have split it into several."""
        loops = [item for body in self._bodies.values() for item in body.values() if item.trips == trips]
        if not loops:
            raise ValueError(f"the program has no loop of {trips} trips")
        return sum((self._cost(*loop.computations("body")) for loop in loops), Cost())

    def _cost(self, computation: str) -> Cost:
        body = self._bodies[computation]
        return sum((self._cost_of(item, body) for item in body.values() if item.opcode not in _NO_KERNEL), Cost())

    def _cost_of(self, item: Instruction, body: dict[str, Instruction]) -> Cost:
        """The host must read the predicate of a branch, or of a loop of unknown length, which counts one turn."""
        match item.opcode:
            case "while":
                turn = self._cost(*item.computations("body"))
                return (
                    turn + _WAIT if item.trips is None else replace(turn, waits_in_loops=turn.host_waits) * item.trips
                )
            case "conditional":
                branches = map(self._cost, item.computations("branch_computations"))
                return max(branches, key=lambda cost: cost.kernels) + _WAIT
            case "call":
                return self._cost(*item.computations("to_apply"))
            case "fusion":
                return Cost.of_kernel(_fused_bytes(self._bodies[item.computations("calls")[0]]))
        return Cost.of_kernel(item.bytes + sum(body[name].bytes for name in item.operands))


def _fused_bytes(body: dict[str, Instruction]) -> float:
    """A fusion reads only the parts that it slices, and writes only the parts that it updates."""
    *_, root = body.values()

    def read_of(value: Instruction) -> float:
        users = [item for item in body.values() if value.name in item.operands]
        return value.bytes if value is root else min(value.bytes, sum(read_by(user, value) for user in users))

    def read_by(user: Instruction, value: Instruction) -> float:
        if user.opcode == "bitcast":
            return read_of(user)
        if user.operands[0] == value.name and user.opcode in (*_READS_A_PART, *_UPDATE_OPERAND):
            return user.bytes * (user.opcode in _READS_A_PART)
        return value.bytes

    updates = [item for item in body.values() if item.opcode in _UPDATE_OPERAND]
    untouched = sum(item.bytes - body[item.operands[_UPDATE_OPERAND[item.opcode]]].bytes for item in updates)
    return max(root.bytes - untouched, 0) + sum(read_of(item) for item in body.values() if item.opcode == "parameter")
