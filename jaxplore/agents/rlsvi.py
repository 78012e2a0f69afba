"""Osband et al., "Generalization and Exploration via Randomized Value Functions", on a table of observations."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
from flax import struct
from jax import Array

from jaxplore.agents.archive import ARCHIVE_FLAGS, Archive, sighting
from jaxplore.agents.greedy import greedy
from jaxplore.agents.network_agent import NetworkAgent
from jaxplore.agents.network_method import NetworkMethod
from jaxplore.bonuses.parts.hashing import count_key
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.draws import flat_draw
from jaxplore.training import rollout as rollouts
from jaxplore.training.metrics import Metrics
from jaxplore.training.policy import Policy
from jaxplore.training.record import Record
from jaxplore.training.stepper import Stepper
from jaxplore_envs.core import bits
from jaxplore_envs.core.checks import InputError, check_range
from jaxplore_envs.core.door import AdaptedEnv

_MOST_BACKUPS = 256


class RLSVI(NetworkMethod):
    """Each env acts greedily on values that are fitted to all data by least squares, with noise of its own."""

    takes_bonus = False
    discrete_only = True
    flags = ARCHIVE_FLAGS

    learning_rate: float = 0.0  # it takes no gradients, so `diagnose` is not to tune this
    discount: float = 0.98
    noise_deviation: float = 0.01
    prior_deviation: float = 1.0

    num_envs: int = 8
    rollout_length: int = 64
    slots: int = 1024
    successors: int = 4
    simhash_bits: int = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        self.read_sizes("slots", "successors", "simhash_bits")
        self.check_shares("discount")
        check_range("learning_rate, which a table has no use for,", self.learning_rate, 0, 0)
        if self.trunk != NetworkMethod.trunk:
            raise InputError("RLSVI keeps a table, and has no trunk")
        check_range("noise_deviation", self.noise_deviation, 1e-6)
        check_range("prior_deviation", self.prior_deviation, 1e-6)

    def agent(self, env: AdaptedEnv, params: Any, task: Task) -> "RLSVIAgent":
        return RLSVIAgent(self, env, params, task)


class Data(struct.PyTreeNode):
    """By slot and action. The slot after the archive's last stands for any that it lacks, and the next for the end."""

    archive: Archive
    count: Array
    reward: Array  # summed
    successors: Array  # [sample, slot, action]: each is a uniform draw from all that have followed


class RLSVIState(struct.PyTreeNode):
    key: Array
    data: Data
    envs: rollouts.Envs
    record: Record


@dataclass(frozen=True, eq=False)
class RLSVIAgent(NetworkAgent):
    settings: RLSVI

    def _cell(self, obs: Array) -> Array:
        return count_key(self.task, obs, self.settings.simhash_bits) | 1

    def _slot(self, archive: Archive, obs: Array) -> Array:
        slot = archive.locate(cell := self._cell(obs))
        return jnp.where(archive.entries.cell[slot] == cell, slot, archive.slots)

    def init(self, key: Array) -> RLSVIState:
        settings, (key, env_key) = self.settings, jax.random.split(key)
        envs = rollouts.reset(Stepper(self.env, self.params, self.task), env_key, settings.num_envs, None)
        archive = Archive.of(sighting(self._cell(envs.obs[0]), jnp.bool_(False)), settings.slots, choices=1)
        nothing = jnp.zeros((settings.slots + 1, self.task.actions.size), jnp.float32)
        data = Data(archive, nothing, nothing, jnp.zeros((settings.successors, *nothing.shape), jnp.int32))
        return RLSVIState(key, data, envs, Record.empty(self.env, self.params))

    def values(self, data: Data, normal: Array) -> Array:
        """Q [slot, action, draw] from standard normal noise of that shape, by value iteration.

        With one feature for each pair, the posterior of a regression on y = r + gamma max Q(o', .) has the precision
        n / sigma^2 + 1 / sigma_0^2, and the mean sum(y) / sigma^2 over that.
        """
        settings, count = self.settings, data.count[..., None]
        precision = count / settings.noise_deviation**2 + settings.prior_deviation**-2
        gain = 1 / (settings.noise_deviation**2 * precision)
        offset = gain * data.reward[..., None] + normal * jax.lax.rsqrt(precision)
        slope = gain * count * settings.discount / settings.successors

        def back_up(_: Array, values: Array) -> Array:
            best = jnp.pad(values.max(axis=1), [(0, 1), (0, 0)])
            return offset + slope * sum(jnp.take(best, slots, axis=0, mode="clip") for slots in data.successors)

        return jax.lax.fori_loop(0, min(self.task.horizon, _MOST_BACKUPS), back_up, offset)

    def remember(self, data: Data, steps: Transition, key: Array) -> tuple[Data, Metrics]:
        cells = self._cell(jnp.concatenate([steps.obs, steps.next_obs])).ravel()
        every = jnp.ones(cells.shape, bool)
        archive, metrics = data.archive.add(sighting(cells, ~every), every)
        slot = self._slot(archive, steps.obs)
        at = jnp.where(slot < archive.slots, slot, archive.slots + 1), steps.action
        count = data.count.at[at].add(1, mode="drop")
        after = jnp.where(steps.terminated, archive.slots + 1, self._slot(archive, steps.next_obs))

        def resample(successors: Array, key: Array) -> Array:
            """One of a pair's new steps, the one with the greatest random bits, wins by their share of all."""
            noise = jax.random.bits(key, after.shape, jnp.uint32)
            greatest = jnp.zeros(count.shape, jnp.uint32).at[at].max(noise, mode="drop")
            new = jnp.zeros_like(successors).at[at].max(jnp.where(noise == greatest[at], after, 0), mode="drop")
            return jnp.where(
                bits.chance(bits.mix(greatest, 0), 1 - data.count / jnp.maximum(count, 1)), new, successors
            )

        successors = jax.vmap(resample)(data.successors, jax.random.split(key, len(data.successors)))
        return Data(archive, count, data.reward.at[at].add(steps.reward, mode="drop"), successors), metrics

    def update(self, state: RLSVIState) -> tuple[RLSVIState, Metrics]:
        settings, (key, noise_key, rollout_key, memory_key) = self.settings, jax.random.split(state.key, 4)
        shape = (*state.data.count.shape, settings.num_envs)
        values = self.values(state.data, flat_draw(jax.random.normal, noise_key, shape, dtype=jnp.float32))
        stepper, policy = Stepper(self.env, self.params, self.task), self._policy(state.data.archive, values)
        envs, rollout = rollouts.collect(stepper, policy, state.envs, rollout_key, settings.rollout_length)
        data, metrics = self.remember(state.data, rollout.transitions, memory_key)
        record = state.record.add(rollout.info, jnp.isfinite(values).all())
        return RLSVIState(key, data, envs, record), rollout.metrics() | metrics

    def weights(self, state: RLSVIState) -> dict[str, Any]:
        """The values without noise."""
        return {"archive": state.data.archive, "values": self.values(state.data, 0 * state.data.count[..., None])}

    def policy(self, weights: dict[str, Any]) -> Policy:
        return self._policy(weights["archive"], weights["values"])

    def _policy(self, archive: Archive, values: Array) -> Policy:
        """Where nothing is known it acts at random, so that it does not take one action for a whole rollout."""

        def forward(carry: None, obs: Array, first: Array) -> tuple[None, Array, None]:
            slot, draw = self._slot(archive, obs), jnp.arange(len(obs)) % values.shape[-1]
            return None, greedy(values[slot, :, draw] * (slot < archive.slots)[:, None]), None

        return Policy(self.task.actions, forward)
