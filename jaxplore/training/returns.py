"""Returns over a rollout, right at time-outs: generalised advantages (Schulman et al.) and sums of a few steps."""

import chex
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxplore.core.transition import last_steps
from jaxplore.nn.loops import linear_recurrence


def gae(
    reward: Array,
    value: Array,
    next_value: Array,
    terminated: Array,
    done: Array,
    discount: ArrayLike,
    trace_decay: ArrayLike,
) -> Array:
    """A_t = delta_t + gamma lambda (1 - done_t) A_t+1, delta_t = r_t + gamma (1 - terminated_t) V(o'_t) - V(o_t).

    Time is the first axis. A time-out keeps the bootstrap, and cuts the trace.
    """
    chex.assert_equal_shape([reward, value, next_value, terminated, done])
    error = reward + discount * jnp.where(terminated, 0, next_value) - value
    decay = jnp.where(done, 0, discount * trace_decay).astype(error.dtype)
    return linear_recurrence(error, decay, reverse=True)


def multi_step(
    reward: Array, terminated: Array, done: Array, discount: ArrayLike, steps: int
) -> tuple[Array, Array, Array]:
    """The discounted sum of up to `steps` rewards, the discount of what follows them, and the time of the last."""
    time = jnp.arange(len(done), dtype=jnp.int32)[:, None]
    last = jnp.minimum(last_steps(done), time + steps - 1)
    total = sum(jnp.where(time + k <= last, discount**k * jnp.roll(reward, -k, axis=0), 0) for k in range(steps))
    goes_on = ~jnp.take_along_axis(terminated, last, axis=0)
    return jnp.asarray(total), goes_on * jnp.float32(discount) ** (last - time + 1), last
