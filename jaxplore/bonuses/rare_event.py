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
    """A step's events of one kind: in its `context` [time, env], a `symbol` [time, env, place] may arrive."""

    context: Array
    symbol: Array
    arrives: Array
    sizes: tuple[int, int, int]  # how many contexts, places and symbols there are

    @classmethod
    def of(cls, symbol: Array, symbols: int, arrives: Array, context: Array, contexts: int) -> "Events":
        symbols = min(symbols, _MOST_SYMBOLS)
        symbol = (symbol.astype(jnp.uint32) % symbols).astype(jnp.int32)
        return cls(context.astype(jnp.int32), symbol, arrives, (contexts, symbol.shape[-1], symbols))

    def first_in_episode(self, seen: Array, age: Array) -> tuple[Array, Array]:
        """`seen` [env, context, word, place] has a bit for each event of the episode. Gives it anew, and the firsts."""
        envs, words = jnp.arange(len(seen)), jnp.arange(seen.shape[2])[None, :, None]

        def step(seen: Array, now: tuple[Array, ...]) -> tuple[Array, Array]:
            context, symbol, arrives, age = now
            bit = arrives.astype(jnp.uint32) << (symbol % _WORD).astype(jnp.uint32)
            bits = jnp.where(symbol[:, None] // _WORD == words, bit[:, None], 0)
            seen = jnp.where(age[:, None, None, None] == 0, 0, seen)
            before = seen[envs, context]
            return seen.at[envs, context].set(before | bits), (bits & ~before).any(axis=1)

        return jax.lax.scan(step, seen, (self.context, self.symbol, self.arrives, age))

    def counted(self, counts: Array, is_first: Array) -> tuple[Array, Array]:
        """The counts with these firsts added, and the least count among each step's firsts."""
        _, places, symbols = self.sizes
        index = (self.context[..., None] * places + jnp.arange(places)[None, None]) * symbols + self.symbol
        counts = counts.at[index].add(is_first.astype(jnp.float32))
        return counts, jnp.where(is_first, counts[index], jnp.inf).min(axis=-1)


class Tally(NamedTuple):
    episodes: Array
    changes: Array  # of each place's cell, in those episodes
    reached: tuple[Array, ...]  # of sights and of effects: in how many of those episodes each happened


class Episode(NamedTuple):
    first_pocket: Array  # the cell that stood in the pocket at the start
    seen: tuple[Array, ...]


def at_episode_start(values: Array, age: Array, earlier: Array) -> Array:
    """What `values` [time, env] were at each step's start of episode. `earlier` stands for one before the rollout."""
    start = jnp.arange(len(age))[:, None] - age
    return jnp.where(start >= 0, jnp.take_along_axis(values, jnp.maximum(start, 0), axis=0), earlier[None])


class RareEvent(Bonus):
    """For sights and for effects, the greatest p(e)^-power among a step's events e that are new to the episode.

    A sight is that some cell comes to a place of the view, with the pocket either as it began or not. The pocket is the
    place that changes least. An effect is that some action brings one channel's symbol to a place. p(e) is the share of
    recent episodes in which e happened. Views are countless but events are few, so noise soon has no rare one to offer.
    `docs/generalist.md` explains each setting.
    """

    weight: float = 0.1
    normaliser: str = "std"
    episodic_return: bool = True
    effect_share: float = 0.4
    power: float = 0.75
    remembered_episodes: float = 2000.0
    pocket: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self.check_shares("effect_share")
        check_range("power", self.power, 0)
        check_range("remembered_episodes", self.remembered_episodes, 1)

    def sights(self, task: Task, steps: Transition, changes: Array, first_pocket: Array) -> tuple[Events, Array, Array]:
        """Also the changes with these steps' added, and the pocket's first cell in the episodes under way."""
        (before, cells, _), (after, *_) = (as_cells(*blurred(task, obs)) for obs in (steps.obs, steps.next_obs))
        changes += jnp.sum(after != before, axis=(0, 1))
        pocket = jnp.argmin(jnp.where(changes > 0, changes, jnp.inf))
        first = at_episode_start(before[..., pocket], steps.age, first_pocket)
        was_changed, is_changed = (self.pocket & (view[..., pocket] != first) for view in (before, after))
        arrives = (after != before) | (was_changed != is_changed)[..., None]
        return Events.of(after, cells, arrives, is_changed, 2), changes, first[-1]

    def effects(self, task: Task, steps: Transition) -> Events:
        """Actions that are no single choice all count as one."""
        (_, start), (task, end) = blurred(task, steps.obs), blurred(task, steps.next_obs)
        before, after = (task.flatten(as_symbols(task, obs)) for obs in (start, end))
        by = (steps.action, task.actions.size) if isinstance(task.actions, Discrete) else (0 * steps.age, 1)
        return Events.of(after, max(in_symbols(task).symbols or ()), after != before, *by)

    def _sizes(self, task: Task) -> list[tuple[int, int, int]]:
        step, blank = jax.tree.map(lambda leaf: leaf[None, None], task.blank_transition()), jnp.zeros(1, jnp.uint32)
        return [self.sights(task, step, jnp.float32(0), blank)[0].sizes, self.effects(task, step).sizes]

    def init_stats(self, key: Array, task: Task) -> Tally:
        (_, places, _), _ = sizes = self._sizes(task)
        reached = tuple(jnp.zeros(math.prod(kind), jnp.float32) for kind in sizes)
        return Tally(jnp.float32(0), jnp.zeros(places, jnp.float32), reached)

    def init_memory(self, task: Task) -> Episode:
        shapes = [(contexts, math.ceil(symbols / _WORD), places) for contexts, places, symbols in self._sizes(task)]
        return Episode(jnp.uint32(0), tuple(jnp.zeros(shape, jnp.uint32) for shape in shapes))

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        tally, episode = state.stats, state.memory
        begun = jnp.sum(rollout.age == 0, dtype=jnp.float32)
        kept = jnp.exp(-begun / self.remembered_episodes)
        episodes = kept * tally.episodes + begun

        def of_kind(events: Events, reached: Array, seen: Array) -> tuple[Array, Array, Array]:
            seen, is_first = events.first_in_episode(seen, rollout.age)
            reached, fewest = events.counted(kept * reached, is_first)
            return jnp.where(is_first.any(axis=-1), (episodes / fewest) ** self.power, 0), reached, seen

        sights, changes, first_pocket = self.sights(task, rollout, kept * tally.changes, episode.first_pocket)
        kinds = map(of_kind, (sights, self.effects(task, rollout)), tally.reached, episode.seen)
        (sight, effect), reached, seen = zip(*kinds, strict=True)
        bonus = (1 - self.effect_share) * sight + self.effect_share * effect
        return Score(bonus, Tally(episodes, changes, reached), Episode(first_pocket, seen))
