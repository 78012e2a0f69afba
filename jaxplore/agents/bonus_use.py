"""What any agent does with a bonus, beyond adding it to the reward."""

from functools import partial
from typing import Any

import jax.numpy as jnp
from jax import Array

from jaxplore.bonuses.bonus import Payment
from jaxplore.bonuses.faults import BonusError
from jaxplore.bonuses.runner import BonusRunner, RunnerState
from jaxplore.core.transition import Transition
from jaxplore.training.metrics import Average, Metrics
from jaxplore.training.policy import Policy

_TAKEN_NAMES = {"episode_return", "episode_length", "success", "death", "progress", "watching", "entropy"}
_TAKEN_NAMES |= {"value_loss", "ratio_error", "goal_pays", "goal_forgoes", "death_pays"}
_TAKEN_NAMES |= {"bonus", "bonus_loss", "bonus_watching", "bonus_elsewhere"}


def pay(
    runner: BonusRunner | None, state: RunnerState | None, steps: Transition, info: dict[str, Array], is_on: Any
) -> tuple[RunnerState | None, Payment | None, Metrics]:
    """The bonus's next state, what it pays, and its metrics. Where it is not on, it pays nothing."""
    if not (runner and state):
        return None, None, {}
    state, paid, own = runner.pay_and_measure(state, steps)
    if taken := sorted(own.keys() & _TAKEN_NAMES):
        raise BonusError(f"{type(runner.bonus).__name__}'s metric {taken[0]!r} has the name of the agent's: rename it")
    metrics = {name: x if isinstance(x, Average) else Average.of(x) for name, x in own.items()}
    metrics["bonus"] = Average.of(paid.raw.mean())
    if (loss := state.bonus.loss) is not None:
        metrics["bonus_loss"] = Average.of(loss)
    if "watching" in info:
        watching = info["watching"].astype(bool)
        metrics |= {
            "bonus_watching": Average.of(paid.raw, watching),
            "bonus_elsewhere": Average.of(paid.raw, ~watching),
        }
    return state, Payment(paid.raw, *(jnp.where(is_on, term, 0) for term in paid[1:])), metrics


def vetoing(runner: BonusRunner | None, state: RunnerState | None) -> RunnerState | None:
    """What a veto reads of the bonus's state, if there is a veto."""
    return state.replace(key=None, bonus=state.bonus.for_acting()) if runner and state and runner.bonus.vetoes else None


def with_veto(policy: Policy, runner: BonusRunner | None, state: RunnerState | None) -> Policy:
    return policy._replace(veto=partial(runner.veto, state)) if runner and state else policy
