"""The contract between a bonus and any agent."""

from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxplore.bonuses import faults
from jaxplore.bonuses.normaliser import RULES
from jaxplore.core.settings import Settings
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore_envs.core.checks import InputError, check_name, check_range


class BonusState(NamedTuple):
    """All that a bonus knows."""

    params: Any  # learnt across episodes, by descending `loss`
    stats: Any  # kept across episodes without gradients: frozen networks, running moments, tables
    memory: Any  # within one episode, with a leading env axis; None in `loss`
    key: Any = None  # a new one in every call


class Score(NamedTuple):
    """What a bonus makes of a rollout."""

    bonus: Array  # [time, env], before normalising and weighting
    stats: Any = None  # the next `state.stats`, of the types that `init_stats` made
    memory: Any = None  # the next `state.memory`, likewise
    targets: Any = None  # [time, env, ...], handed to `loss` so that it need not compute them again
    expected: ArrayLike = 0.0  # only of a bonus that is not `discounted`: its mean over the policy's actions
    metrics: dict[str, Any] | None = None  # arrays by name, whose means join the run's curves


class Payment(NamedTuple):
    """What an agent gets for a rollout, each [time, env]."""

    raw: Array
    reward: Array  # normalised and weighted
    advantage: Array  # to add to the advantage after GAE; zero but for bonuses that are not `discounted`
    value: Array  # likewise, to add to the value target


class IntrinsicReward(Settings):
    """A bonus, or a combination of bonuses."""

    weight: float = 1.0
    normaliser: str = "return-std"
    episodic_return: bool = False  # does the intrinsic return stop where an episode terminates?
    neutral_endings: bool = True  # or else they are valued as in the papers: see `endings.py`

    def __post_init__(self) -> None:
        check_range("weight", self.weight, 0)
        check_name("normaliser", self.normaliser, RULES)

    @property
    def privileged(self) -> bool:
        """Does it read `state_id`?"""
        return False

    @property
    def vetoes(self) -> bool:
        return any(isinstance(part, Bonus) and type(part).veto is not Bonus.veto for part in self.nested())

    def __add__(self, other: "IntrinsicReward") -> "Sum":
        return Sum(first=self, second=other, **self._return_settings())

    def __mul__(self, other: "IntrinsicReward") -> "Product":
        return Product(first=self, second=other, **self._payment_settings())

    def gate(self, other: "IntrinsicReward", threshold: float = 0.0) -> "Gate":
        return Gate(first=self, second=other, threshold=threshold, **self._payment_settings())

    def _payment_settings(self) -> dict[str, Any]:
        return {"weight": self.weight, "normaliser": self.normaliser} | self._return_settings()

    def _return_settings(self) -> dict[str, Any]:
        return {"episodic_return": self.episodic_return, "neutral_endings": self.neutral_endings}


class Bonus(IntrinsicReward):
    """An intrinsic reward. Write `step` for one transition, or `score` for a whole rollout.

    The framework supplies true next observations, trains `params`, normalises, and applies `weight`.
    """

    discounted: ClassVar[bool] = True  # or else it joins its own step's advantage, and no earlier one

    learning_rate: float = 3e-3
    epochs: int = 1

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("learning_rate", self.learning_rate, 0)
        self.read_sizes("epochs")

    def check_task(self, task: Task) -> None:
        """Raise Unsupported if this bonus cannot work on the task."""

    def init_params(self, key: Array, task: Task) -> Any:
        """The weights of any networks, which Adam then trains on `loss`."""
        return None

    def init_stats(self, key: Array, task: Task) -> Any:
        """Any other state that lasts across episodes, which `score` updates."""
        return None

    def init_memory(self, task: Task) -> Any:
        """What one env remembers when an episode begins."""
        return None

    def step(self, task: Task, state: BonusState, transition: Transition) -> tuple[Any, ...]:
        """The bonus of one env's transition, its next memory, and any metrics. Memory is cleared between episodes."""
        raise faults.BonusError(f"{type(self).__name__} must define `step` or `score`")

    def score(self, task: Task, state: BonusState, rollout: Transition) -> Score:
        """The bonuses of a rollout, whose leading axes are [time, env]."""
        blank = self.init_memory(task)

        def step(memory: Any, now: tuple[Transition, Array]) -> tuple[Any, Any]:
            transition, key = now
            result = self.step(task, state._replace(memory=memory, key=key), transition)
            bonus, memory, metrics = faults.checked_step(self, result, memory)
            return jax.tree.map(lambda new, old: jnp.where(transition.done, new, old), blank, memory), (bonus, metrics)

        keys = jax.random.split(state.key, rollout.done.shape)
        memory, (bonus, metrics) = jax.lax.scan(jax.vmap(step), state.memory, (rollout, keys))
        return Score(bonus, state.stats, memory, metrics=metrics)

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: Any) -> Array:
        """The scalar that `state.params` descend, on some envs of a rollout that has been scored."""
        raise faults.BonusError(f"{type(self).__name__} has params, so it must define `loss`")

    def revise(self, task: Task, state: BonusState, rollout: Transition, score: Score) -> Array:
        """The bonuses to pay, now that `state.params` have learnt from the rollout."""
        return score.bonus

    def veto(self, task: Task, state: BonusState, obs: Array, action: Array) -> Array:
        """The actions [env] that the environments get in place of the policy's."""
        return action


class Combination(IntrinsicReward):
    """Two bonuses as one. Each keeps its own networks, optimiser and memory."""

    symbol: ClassVar[str]

    first: IntrinsicReward
    second: IntrinsicReward

    def __post_init__(self) -> None:
        super().__post_init__()
        for part in self.parts:
            if not isinstance(part, IntrinsicReward):
                raise InputError(f"a bonus combines with another, such as RND(), not with {part!r}")

    @property
    def parts(self) -> tuple[IntrinsicReward, IntrinsicReward]:
        return self.first, self.second

    @property
    def privileged(self) -> bool:
        return any(part.privileged for part in self.parts)

    def combine(self, first: Payment, second: Payment) -> Array:
        """The raw bonus of the whole."""
        raise NotImplementedError


class Sum(Combination):
    """The sum of the parts, each normalised and weighted in its own way."""

    symbol = "+"

    normaliser: str = "none"

    def combine(self, first: Payment, second: Payment) -> Array:
        return first.reward + second.reward


class Product(Combination):
    """The product of the raw parts."""

    symbol = "*"

    def combine(self, first: Payment, second: Payment) -> Array:
        return first.raw * second.raw


class Gate(Combination):
    """The first raw part where the second exceeds `threshold`, and 0 elsewhere."""

    symbol = "if"

    threshold: float = 0.0

    def combine(self, first: Payment, second: Payment) -> Array:
        # Adding 0 times the second keeps its NaN, so that a broken gate fails the run and is not taken as shut.
        return jnp.where(second.raw > self.threshold, first.raw, 0) + 0 * second.raw
