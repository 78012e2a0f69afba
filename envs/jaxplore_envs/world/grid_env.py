"""A task on the grid engine, whoever drew its maps."""

import dataclasses
import zlib
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxplore_envs.core.base import Env
from jaxplore_envs.core.capabilities import Capabilities
from jaxplore_envs.core.checks import InputError, as_count, check_name, check_range
from jaxplore_envs.core.spaces import as_space
from jaxplore_envs.core.trees import by_value
from jaxplore_envs.drawing import notebook
from jaxplore_envs.proofs.certificate import Certificate, Proof, Route
from jaxplore_envs.proofs.search import Graph, explore
from jaxplore_envs.world.distractors import DISTRACTORS, Distractor
from jaxplore_envs.world.engine import GridEngine
from jaxplore_envs.world.mazes.levels import Level
from jaxplore_envs.world.point_mass import PointMassEngine, forces_along
from jaxplore_envs.world.state import Dial, GridParams, GridState
from jaxplore_envs.world.terrain import tile_at
from jaxplore_envs.world.tiles import NO_ACTION, OFFSETS, Kind


class _NotGiven(int):
    """A default that can be told from the same number given on purpose."""


@dataclass(frozen=True, kw_only=True)
class GridEnv(Env):
    """Observation: uint8[view, view, channels] around the agent (kind, colour, any gauge, any screen), or RGB.
    Actions: up, down, left, right, then any that the feature or the distractor brings.
    Reward: 1 at the goal, 0 elsewhere.
    Ending: the goal or the last death terminates; the horizon truncates.
    """

    distractors: ClassVar[dict[str, Distractor]] = DISTRACTORS
    takes_a_point_mass: ClassVar[bool] = False

    observation: str = "symbolic"
    strength: float = 1.0
    layout_seed: int = _NotGiven(0)
    sticky_probability: float = 0.0
    distractor: str | None = None
    actions: str = field(default="discrete", repr=False)  # the repr names the maps, which are the same

    def __post_init__(self) -> None:
        check_name("observation", self.observation, ["symbolic", "pixels"])
        check_range("strength", self.strength, 0, 1)
        check_range("layout_seed", as_count("layout_seed", self.layout_seed, least=0), 0, 2**31 - 1)
        check_range("sticky_probability", self.sticky_probability, 0, 1)
        for option in dataclasses.fields(self):
            if isinstance(option.default, bool) and (value := getattr(self, option.name)) not in (False, True):
                raise InputError(f"{option.name} must be true or false, not {value!r}")
        if self.distractor is not None:
            check_name("distractor", self.distractor, self.distractors)
        check_name("actions", self.actions, ["discrete", "continuous"])
        if self.actions == "continuous" and not self.takes_a_point_mass:
            raise InputError(f"{self.id} has no continuous actions: version 1 of the features and maps have them")
        if self.actions == "continuous" and self.observation == "pixels":
            raise InputError("continuous actions need symbolic observations, since a picture shows no velocity")

    def chosen_layout(self, params: GridParams) -> int | None:
        """The `layout_seed` that was asked for. Without one, a sweep gives each seed its own layout."""
        layout = int(np.asarray(params.layout_seed))
        return None if not layout and isinstance(self.layout_seed, _NotGiven) else layout

    @property
    def layouts(self) -> int:
        return len(self.default_params.tiles)

    def family(self) -> list[list[Level]]:
        """The maps, by layout and stage."""
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """The params beyond the maps and the options above: at least `max_steps_in_episode` and `dial`."""
        raise NotImplementedError

    def shape(self) -> dict[str, Any]:
        """The engine's fields that the options above do not give: at least `view`."""
        raise NotImplementedError

    def prove(self, graph: Graph, params: GridParams) -> Proof:
        """Measure the feature's own property."""
        return {}

    @property
    def engine(self) -> GridEngine:
        distractor = self.distractors[self.distractor] if self.distractor else None
        kind = PointMassEngine if self.actions == "continuous" else GridEngine
        return kind(in_pixels=self.observation == "pixels", distractor=distractor, **self.shape())

    @property
    def on_the_grid(self) -> Self:
        """The same task with discrete actions."""
        return dataclasses.replace(self, actions="discrete")

    def action_space(self, params: Any = None) -> Any:
        engine = self.engine
        return as_space(engine.action_spec) if isinstance(engine, PointMassEngine) else super().action_space(params)

    def observation_space(self, params: Any = None) -> Any:
        if isinstance(engine := self.engine, PointMassEngine):
            return as_space(engine.observation_spec)
        return super().observation_space(params)

    @property
    def default_params(self) -> GridParams:
        params = GridParams(
            strength=float(self.strength),
            layout_seed=int(self.layout_seed),
            sticky_probability=float(self.sticky_probability),
            **_maps(self),
            **self.settings(),
        )
        notebook.remember(int(np.asarray(params.family)), partial(self.render, params=params))
        return params

    def certify(self, params: GridParams) -> Certificate:
        """What search through the real `step` proves. A procedural task is searched on the level of `key(0)`."""
        if self.actions == "continuous":
            raise InputError("a point mass has too many states to search: certify its maze, with discrete actions")
        graph, horizon = explore(self, params), int(min(params.max_steps_in_episode, params.goal_deadline))
        solution = graph.shortest_solution()
        return Certificate(
            solution=tuple(action for _, action in solution) if solution and len(solution) <= horizon else None,
            uniform_success=graph.uniform_success(horizon),
            states=len(graph.successor),
            proof=self.prove(graph, params),
            reflex_success={name: float(chances[0]) for name, chances in graph.reflex_success(horizon).items()},
        )

    def route(self, params: GridParams) -> Route | None:
        graph = explore(self.on_the_grid, params.replace(sticky_probability=0.0))
        if not (solution := graph.shortest_solution()):
            return None
        states, actions = zip(*solution, strict=True)
        if isinstance(engine := self.engine, PointMassEngine):
            cells = np.stack([graph.states.row, graph.states.column], axis=-1)[list(states)]
            forces = forces_along(np.vstack([cells, cells[-1] + OFFSETS[actions[-1] % len(OFFSETS)]]))
            actions = tuple(np.pad(forces, [(0, 0), (0, engine.action_spec.size - 2)], constant_values=-1))
        return Route(actions, tuple(bool(graph.info["death"][state, 0].any()) for state in states))

    def dials_a_distractor(self, params: GridParams) -> bool:
        return self.distractor is not None and Dial(int(np.asarray(params.dial))) == Dial.DISTRACTOR

    def search_all_layouts(self, params: GridParams) -> Graph:
        """State n of the graph is the start of layout n. Where levels change, it is that of one more level."""
        starts = [self.reset(jax.random.key(x), params.replace(layout_seed=x))[1] for x in range(self.layouts)]
        return explore(self, params, starts)

    def effective_strength(self, params: GridParams) -> float:
        """The greatest strength that makes the very task that `params` do. Some dials move in steps."""
        strength, dial = float(np.asarray(params.strength)), Dial(int(np.asarray(params.dial)))
        smooth = Dial.JAMMING | Dial.FRESHNESS | Dial.EXPIRY | Dial.PENALTY
        if not strength or dial & smooth or (Dial.STICKY in dial and params.sticky_probability):
            return strength
        steps = [1.0]
        if Dial.DISTRACTOR in dial and self.distractor:
            steps.append(self.distractors[self.distractor].effective_strength(strength))
        if Dial.LAYOUT in dial:
            tables, last = jax.device_get([params.tiles, params.starts, params.patrols]), params.tiles.shape[1] - 1
            stage = int(params.stage)
            while stage < last and all(np.array_equal(table[:, stage], table[:, stage + 1]) for table in tables):
                stage += 1
            steps.append(stage / last if last else 1.0)
        return min(steps)

    def fingerprint(self, params: GridParams) -> Any:
        """Only the maps at this strength count, and only the dials that something in them heeds."""
        engine, amounts = self.engine, {dial: float(params.amount(dial)) for dial in Dial}
        if engine.distractor and not amounts[Dial.DISTRACTOR]:
            engine = dataclasses.replace(engine, distractor=engine.distractor.still())
        stages = slice(None) if params.shuffled else int(params.stage)
        tables = {name: np.asarray(getattr(params, name))[:, stages] for name in ("tiles", "starts", "patrols")}
        unheeded = Dial.STICKY | Dial.RESTORING | Dial(0 if engine.distractor else Dial.DISTRACTOR)
        unheeded |= Dial(0 if (tables["patrols"] >= 0).any() else Dial.LAYOUT)
        same = {"family": 0, "strength": 0, "layout_seed": 0, "dial": 0}
        rest = params.replace(sticky_probability=params.repeat_probability, **tables, **same)
        return engine, by_value(rest), *((dial, amount) for dial, amount in amounts.items() if dial not in unheeded)

    @property
    def idle_action(self) -> int:
        """One beyond the space: time passes, and the agent stays."""
        return self.num_actions

    def capabilities(self, params: GridParams) -> Capabilities:
        with jax.ensure_compile_time_eval():
            granted = bool(params.amount(Dial.RESTORING) > 0)
        return Capabilities(restore=granted, goal_state=granted)

    def reset_to(self, state: GridState, params: GridParams | None = None) -> tuple[Array, GridState]:
        """Start an episode in any state, with a full clock and no action to repeat."""
        return self.restore(state.replace(time=jnp.int32(0), last_action=jnp.int32(NO_ACTION)), params)

    def restore(self, state: GridState, params: GridParams | None = None) -> tuple[Array, GridState]:
        """Go on from a state just as it was, with its clock."""
        params = self._or_default(params)
        state = self._if_granted(state, params)
        return self.get_obs(state, params), state

    @jax.numpy_rank_promotion("allow")
    def goal_state(self, state: GridState, params: GridParams | None = None) -> GridState:
        """The agent on the (last) goal of `state`'s level, with every key and switch of it."""
        params = self._or_default(params)
        state = state.replace(time=jnp.int32(0), held=jnp.int32(0))
        row, column = jnp.indices(params.tiles.shape[2:], jnp.int32).reshape(2, -1)
        kind, colour = tile_at(state, params, row, column)
        held = jnp.bitwise_or.reduce(jnp.where((kind == Kind.KEY) | (kind == Kind.SWITCH), 1 << colour, 0))
        goal = len(kind) - 1 - jnp.argmax(kind[::-1] == Kind.GOAL)
        return self._if_granted(state.replace(row=row[goal], column=column[goal], held=held), params)

    @jax.numpy_rank_promotion("allow")
    def _if_granted(self, state: GridState, params: GridParams) -> GridState:
        """Traced params cannot raise, so there a control gives its ordinary start."""
        with jax.ensure_compile_time_eval():
            granted = params.amount(Dial.RESTORING) > 0
        if not isinstance(granted, jax.core.Tracer) and not granted:
            raise InputError(f"{self.name} neither restores states nor tells its goal state at strength 0")
        return self.engine.restart(~granted, jnp.uint32(0), state, params)


@lru_cache(maxsize=64)
def _maps(env: GridEnv) -> dict[str, Any]:
    family = env.family()

    def table(name: str, dtype: type) -> Array:
        # The first call may come from traced code, and a cached tracer would outlive its trace.
        with jax.ensure_compile_time_eval():
            return jnp.asarray(np.array([[getattr(level, name) for level in stages] for stages in family], dtype))

    return {
        "tiles": table("tiles", np.uint8),
        "starts": table("starts", np.int32),
        "patrols": table("patrol", np.int32),
        "family": zlib.crc32(repr(env).encode()) >> 1,
    }
