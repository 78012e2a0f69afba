"""What a label stands for, as plain data, so that stale runs are never taken for fresh ones."""

import dataclasses
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, TypedDict

import jax
import numpy as np

from jaxplore.agents.agent import Method
from jaxplore.agents.go_explore.cells import Cells
from jaxplore.bonuses.bonus import IntrinsicReward
from jaxplore.bonuses.runner import BonusRunner
from jaxplore.core.actions import Discrete
from jaxplore.core.settings import Settings
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.sweep.digests import code_of, digest, plain
from jaxplore.sweep.plan import Program, Run, is_our_env, is_ours
from jaxplore.sweep.steps import Steps
from jaxplore_envs import Env, InputError
from jaxplore_envs.trees import leaves_by_path

YOURS = " (yours)"
_SET_BY_THE_SWEEP = ("strength", "layout_seed")
_MOST_CHANGES_SHOWN = 3
_REFERENCE = Task((3, 3, 2), np.dtype("uint8"), (11, 8), Discrete(4), horizon=64, has_state_id=True)


class Identity(TypedDict):
    settings: dict[str, Any]
    source: str  # a digest of a user's code
    traces: dict[str, str]  # digests of the traced program, by where and with which versions it was traced


def describe(settings: Settings, prefix: str = "") -> dict[str, Any]:
    """Every field by its path, and each class by its name."""
    found = {f"{prefix}class": type(settings).__name__ + ("" if is_ours(type(settings)) else YOURS)}
    for name, value in vars(settings).items():
        found |= describe(value, f"{prefix}{name}.") if isinstance(value, Settings) else {prefix + name: plain(value)}
    return found


def describe_env(env: Any, params: Any) -> dict[str, Any]:
    options = (
        {field.name: getattr(env, field.name) for field in dataclasses.fields(env)} if isinstance(env, Env) else {}
    )
    named = {f"option.{name}": value for name, value in options.items()} | leaves_by_path({"params": params})
    kept = {name: plain(value) for name, value in named.items() if name.partition(".")[2] not in _SET_BY_THE_SWEEP}
    kept.pop("params.family", None)  # names the env for a notebook's pictures
    return {"id": getattr(env, "id", env.name)} | kept


def _functions(method: Method) -> list[Any]:
    """A user's code that is a setting of one of our methods."""
    return [method.cell] if isinstance(method, Cells) and callable(method.cell) else []


def _source(things: list[Any], functions: Sequence[Any] = ()) -> str:
    classes = [kind for thing in things for kind in type(thing).__mro__[:-1] if not is_ours(kind)]
    own = [
        kind
        for kind in classes
        if kind.__module__.partition(".")[0] not in {"gymnax", *sys.stdlib_module_names} - {"__main__"}
    ]
    return digest(
        *(part for code in (*own, *functions) for part in code_of(code, getattr(code, "__module__", ""), set()))
    )


def _context(place: str) -> str:
    return f"jaxplore {version('jaxplore')}, jax {jax.__version__}, {place}"


def _reference_trace(bonus: IntrinsicReward) -> dict[str, str]:
    """On one fixed task, so that sweeps of other envs or on other devices can be compared too."""

    def pay(bonus: IntrinsicReward, rollout: Transition) -> Any:
        runner = BonusRunner(bonus, _REFERENCE, minibatches=1)
        state, payment = runner.pay(runner.init(jax.random.key(0), 2), rollout)
        return state, payment, runner.veto(state, rollout.obs[0], rollout.action[0])

    step = _REFERENCE.blank_transition().replace(state_id=np.int32(0), next_state_id=np.int32(0))
    rollout = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((32, 2, *leaf.shape), leaf.dtype), step)
    try:
        traced = jax.jit(pay).trace(jax.tree.map(np.float32, bonus), rollout)
    except InputError:
        return {}  # it is written for another kind of task
    return {_context("reference"): digest(traced.lower(lowering_platforms=("cpu",)).as_text())}


def of_method(method: Method, trials: dict[str, tuple[Program, Run]]) -> Identity:
    """`trials` has a run of it for each env, by a digest of that env."""
    traces, by_program = {}, dict[Program, str]()
    if _functions(method) or not all(is_ours(type(part)) for part in method.nested()):
        for place, (program, run) in trials.items():
            if program not in by_program:
                steps = Steps(program)
                update = jax.jit(lambda leaves, steps=steps: steps.update(leaves, steps.begin(leaves)))
                by_program[program] = digest(update.lower(run.leaves).as_text())
            traces[_context(f"{jax.default_backend()}, {place}")] = by_program[program]
        if bonus := getattr(method, "bonus", None):
            traces |= _reference_trace(bonus)
    return Identity(settings=describe(method), source=_source(method.nested(), _functions(method)), traces=traces)


def of_env(env: Any, params: Any, steps: int) -> Identity:
    traces = {}
    if not is_our_env(env):

        def first_step(key: jax.Array) -> Any:
            return env.step(key, env.reset(key, params)[1], env.action_space(params).sample(key), params)

        traces[_context(f"{jax.default_backend()}, step")] = digest(
            jax.jit(first_step).lower(jax.random.key(0)).as_text()
        )
    settings = describe_env(env, params) | {"steps": steps}
    return Identity(settings=settings, source=_source([env, getattr(env, "inner", env)]), traces=traces)


def setting_changes(stored: dict[str, Any], present: dict[str, Any]) -> list[str]:
    """A setting that only a later release has is no change."""
    return [
        f"{name} was {_short(before)} and is {_short(present.get(name, 'gone'))}"
        for name, before in stored.items()
        if present.get(name, "gone") != before
    ]


def changes(stored: Identity, present: Identity) -> str:
    """In words, or empty. Traces see through helpers and ignore comments, so the source decides only without them."""
    found = setting_changes(stored["settings"], present["settings"])
    shared = stored["traces"].keys() & present["traces"].keys()
    differs = any(stored["traces"][place] != present["traces"][place] for place in shared)
    if not found and (differs if shared else stored["source"] != present["source"]):
        return "its code was edited"
    return "; ".join(found[:_MOST_CHANGES_SHOWN]) + ("; and more" if len(found) > _MOST_CHANGES_SHOWN else "")


def _short(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."
