"""Pay for the events that few episodes reach. It is the generalist's bonus."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import Bonus, BonusState, Score
from jaxplore.bonuses.parts.symbols import as_cells, as_symbols, blurred, in_symbols
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.actions import Discrete
from jaxplore_envs.core.checks import check_range

_WORD = 32  # bits
_MOST_SYMBOLS = 251  # others share their counts. It is a prime, so that no channel of a cell drops out


class Events(NamedTuple):
    """A step's events of one kind: by its `action` [time, env], a `symbol` [time, env, place] may arrive."""

    action: Array
    symbol: Array
    arrives: Array
    sizes: tuple[int, int, int]  # how many actions, places and symbols there are

    @classmethod
    def between(cls, before: Array, after: Array, symbols: int, action: Array, actions: int) -> "Events":
        symbols = min(symbols, _MOST_SYMBOLS)
        symbol = (after.astype(jnp.uint32) % symbols).astype(jnp.int32)
        return cls(action.astype(jnp.int32), symbol, after != before, (actions, after.shape[-1], symbols))

    def first_in_episode(self, seen: Array, age: Array) -> tuple[Array, Array]:
        """`seen` [env, action, word, place] has a bit for each event of the episode. Gives it anew, and the firsts."""
        envs, words = jnp.arange(len(seen)), jnp.arange(seen.shape[2])[None, :, None]

        def step(seen: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
            action, symbol, arrives, age = now
            bit = arrives.astype(jnp.uint32) << (symbol % _WORD).astype(jnp.uint32)
            bits = jnp.where(symbol[:, None] // _WORD == words, bit[:, None], 0)
            seen = jnp.where(age[:, None, None, None] == 0, 0, seen)
            before = seen[envs, action]
            return seen.at[envs, action].set(before | bits), (bits & ~before).any(axis=1)

        return jax.lax.scan(step, seen, (self.action, self.symbol, self.arrives, age))

    def counted(self, counts: Array, is_first: Array) -> tuple[Array, Array]:
        """The counts with these firsts added, and the least count among each step's firsts."""
        _, places, symbols = self.sizes
        index = (self.action[..., None] * places + jnp.arange(places)[None, None]) * symbols + self.symbol
        counts = counts.at[index].add(is_first.astype(jnp.float32))
        return counts, jnp.where(is_first, counts[index], jnp.inf).min(axis=-1)


class Tally(NamedTuple):
    episodes: Array
    reached: tuple[Array, ...]  # of sights and of effects: in how many of those episodes each happened


class RareEvent(Bonus):
    """For sights and for effects, the greatest p(e)^-power - 1 among a step's events e that are new to the episode.

    A sight is that some cell comes to a place of the view. An effect is that some action brings one channel's symbol
    to a place. p(e) is the share of recent episodes in which e happened. Views are countless but events are few, so
    noise soon has no rare one to offer. `docs/generalist.md` explains each setting.
    """

    weight: float = 0.1
    normaliser: str = "std"
    episodic_return: bool = True
    effect_share: float = 0.4
    power: float = 0.75
    remembered_episodes: float = 2000.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_shares("effect_share")
        check_range("power", self.power, 0)
        check_range("remembered_episodes", self.remembered_episodes, 1)

    def events(self, task: Task, steps: Transition) -> tuple[Events, Events]:
        """Sights and effects. Actions that are no single choice all count as one."""
        (_, start), (task, end) = blurred(task, steps.obs), blurred(task, steps.next_obs)
        no_action = jnp.zeros_like(steps.age)
        (before, cells, _), (after, *_) = as_cells(task, start), as_cells(task, end)
        sights = Events.between(before, after, cells, no_action, 1)
        before, after = (task.flatten(as_symbols(task, obs)) for obs in (start, end))
        by = (steps.action, task.actions.size) if isinstance(task.actions, Discrete) else (no_action, 1)
        return sights, Events.between(before, after, max(in_symbols(task).symbols or ()), *by)

    def _sizes(self, task: Task) -> list[tuple[int, int, int]]:
        return [kind.sizes for kind in self.events(task, task.blank_transition())]

    def init_stats(self, key: Array, task: Task) -> Tally:
        return Tally(jnp.float32(0), tuple(jnp.zeros(math.prod(sizes), jnp.float32) for sizes in self._sizes(task)))

    def init_memory(self, task: Task) -> tuple[Array, ...]:
        shapes = [(actions, math.ceil(symbols / _WORD), places) for actions, places, symbols in self._sizes(task)]
        return tuple(jnp.zeros(shape, jnp.uint32) for shape in shapes)

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        begun = jnp.sum(rollout.age == 0, dtype=jnp.float32)
        kept = jnp.exp(-begun / self.remembered_episodes)
        episodes = kept * state.stats.episodes + begun

        def of_kind(events: Events, reached: Array, seen: Array) -> tuple[Array, Array, Array]:
            seen, is_first = events.first_in_episode(seen, rollout.age)
            reached, fewest = events.counted(kept * reached, is_first)
            return jnp.maximum(episodes / fewest, 1) ** self.power - 1, reached, seen

        kinds = map(of_kind, self.events(task, rollout), state.stats.reached, state.memory)
        (sight, effect), reached, memory = zip(*kinds, strict=True)
        return Score((1 - self.effect_share) * sight + self.effect_share * effect, Tally(episodes, reached), memory)
