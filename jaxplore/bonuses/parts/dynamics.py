"""Models of a transition: the action from its two ends, and its end from the action."""

import flax.linen as nn
from jax import Array

from jaxplore.bonuses.bonus import BonusState
from jaxplore.bonuses.parts.networks import Model, ModelBonus
from jaxplore.core.columns import as_columns, as_rows, joined
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition

# A plain one-hot action would be faint beside an embedding whose every feature has unit size.
_ACTION_SCALE = 3.0


def with_action(task: Task, action: Array, *inputs: Array) -> Array:
    return joined(*inputs, _ACTION_SCALE * task.actions.encode(action))


class InverseModel(Model):
    @nn.compact
    def __call__(self, transition: Transition) -> tuple[Array, Array, Array]:
        """phi(o), phi(o') and the error in guessing the action from them: -log q(a | phi(o), phi(o')) if discrete."""
        before, after = self.embedding(name="embedding")(transition.obs, transition.next_obs)
        guess = self.head(self.task.actions.size, name="head")(joined(before, after))
        return before, after, self.task.actions.guess_error(guess, transition.action)


class ForwardModel(Model):
    on_observations: bool = False

    @nn.compact
    def __call__(self, before: Array, action: Array) -> Array:
        """The next features. Predicting their change makes every bump into a wall one easy case."""
        seen = self.task.encoder((), name="encoder")(before) if self.on_observations else before
        change = self.head(before.shape[-1], name="head")(with_action(self.task, action, seen))
        return as_rows(as_columns(before) + as_columns(change), before.shape[:-1])


class InverseFeatures(ModelBonus):
    """A bonus on an embedding that is trained by the inverse model alone."""

    def network(self, task: Task) -> InverseModel:
        return InverseModel(task, self.hidden, self.features)

    def loss(self, task: Task, state: BonusState, batch: Transition, targets: None) -> Array:
        *_, inverse_error = self.network(task).apply(state.params, batch)
        return inverse_error.mean()
