"""The contract between an agent and everything that runs one."""

from typing import Any, ClassVar, Protocol

import jax
from jax import Array

from jaxplore.agents.metrics import Metrics
from jaxplore.agents.policy import Policy
from jaxplore.core.settings import Settings
from jaxplore.core.task import Task, Unsupported
from jaxplore_envs import Env
from jaxplore_envs.checks import as_count

_NEEDS = {"restore": "restore states", "goal_state": "know the goal state"}


class Agent(Protocol):
    """A method bound to one task. All functions are pure. Its state is a struct with a `record`."""

    def init(self, key: Array) -> Any: ...

    def update(self, state: Any) -> tuple[Any, Metrics]:
        """Take `steps_per_update` environment steps and learn from them."""

    def evaluate(self, state: Any, key: Array, episodes: int) -> dict[str, Array]:
        """Play whole episodes from the true start, and average their return and success."""

    def weights(self, state: Any) -> Any:
        """The part of the state that acting needs."""

    def policy(self, weights: Any) -> Policy: ...


class Method(Settings):
    """An agent's settings, apart from any task."""

    needs: ClassVar[tuple[str, ...]] = ()  # of an environment's `capabilities`

    @property
    def steps_per_update(self) -> int:
        raise NotImplementedError

    @property
    def privileged(self) -> bool:
        return False

    def updates_for(self, steps: float) -> int:
        """The fewest updates that take at least `steps` environment steps."""
        return -(-as_count("steps", steps) // self.steps_per_update)

    def for_env(self, env: Any) -> "Method":
        """These settings with the defaults that depend on the environment filled in."""
        return self

    def for_acting(self) -> "Method":
        """These settings without what only training needs, such as a user's bonus."""
        return self

    def check_granted(self, env: Any, params: Any) -> None:
        """Traced params cannot be seen, and pass."""
        ours, traced = isinstance(env, Env), any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(params))
        for need in self.needs:
            if not (ours and (traced or getattr(env.capabilities(params), need))):
                where = f"{env.name} at strength 0" if ours and getattr(params, "strength", 1) == 0 else env.name
                raise Unsupported(f"{type(self).__name__} needs to {_NEEDS[need]}, which {where} does not grant")

    def task(self, env: Any, params: Any, horizon: int | None = None) -> Task:
        """The static description of an environment. Refuses one that this method cannot train on."""
        raise NotImplementedError

    def agent(self, env: Any, params: Any, task: Task) -> Agent:
        """Both `self` and `params` may be traced."""
        raise NotImplementedError


def make_train(env: Any, params: Any, method: Method, steps: float, horizon: int | None = None) -> Any:
    """A pure function from a key to the final state and the metrics, one value for each update.

    `steps` is rounded up to whole updates. `horizon` is needed only where `params.max_steps_in_episode` is traced.
    """
    updates = method.updates_for(steps)
    agent = make_agent(env, params, method, horizon)

    def train(key: Array) -> tuple[Any, dict[str, Array]]:
        state, metrics = jax.lax.scan(lambda state, _: agent.update(state), agent.init(key), length=updates)
        return state, {name: average.mean for name, average in metrics.items()}

    return train


def make_agent(env: Any, params: Any, method: Method, horizon: int | None = None) -> Agent:
    """The `init`, `update` and `evaluate` of a method on a task."""
    method = method.for_env(env)
    method.check_granted(env, params)
    return method.agent(env, params, method.task(env, params, horizon))
