"""PPO with a bonus as it is commonly written in JAX: the baseline for the bonuses' speed.

It has the networks, sizes, epochs and weights of our defaults, on our environments. But it is float32 throughout,
stores one-hot observations, scores the bonus inside each step, splits keys in each step, and shuffles for each epoch.
"""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from flax.training.train_state import TrainState
from jax import Array

import jaxplore as jx
from jaxplore.bonuses.ngu import episodic_novelty
from jaxplore.bonuses.parts.moments import Moments
from ours import late_mean

_HIDDEN, _FEATURES = 64, 32


def mlp(outputs: int, gain: float = 1.0) -> nn.Module:
    hidden = nn.Dense(_HIDDEN, kernel_init=nn.initializers.he_uniform())
    last = nn.initializers.variance_scaling(gain**2, "fan_in", "uniform")
    return nn.Sequential([hidden, nn.relu, nn.Dense(outputs, kernel_init=last)])


class Models(nn.Module):
    """All that any of the four bonuses has. What one does not use is compiled away."""

    actions: int

    def setup(self) -> None:
        self.encoder, self.predictor, self.target, self.forward = (mlp(_FEATURES) for _ in range(4))
        self.inverse = mlp(self.actions)

    def __call__(self, step: dict[str, Array], moments: Moments) -> dict[str, Array]:
        before, after = (jax.nn.standardize(self.encoder(step[name])) for name in ("obs", "next_obs"))
        guess = self.inverse(jnp.concatenate([before, after], axis=-1))
        fixed, fixed_after = jax.lax.stop_gradient((before, after))
        change = self.forward(jnp.concatenate([fixed, 3 * nn.one_hot(step["action"], self.actions)], axis=-1))
        whitened = jnp.clip((step["next_obs"] - moments.mean) / moments.std(1e-2), -5, 5)
        return {
            "before": before,
            "after": after,
            "inverse": optax.softmax_cross_entropy_with_integer_labels(guess, step["action"]),
            "forward": 0.5 * jnp.sum((fixed + change - fixed_after) ** 2, axis=-1),
            "rnd": jnp.mean((self.predictor(whitened) - jax.lax.stop_gradient(self.target(whitened))) ** 2, axis=-1),
        }


# For each bonus: the networks that it trains, and the weight of each of their losses.
TRAINED = {
    "rnd": (["predictor"], {"rnd": 1.0}),
    "icm": (["encoder", "inverse", "forward"], {"inverse": 0.8, "forward": 0.2}),
    "e3b": (["encoder", "inverse"], {"inverse": 1.0}),
    "ngu": (["encoder", "inverse", "predictor"], {"inverse": 1.0, "rnd": 1.0}),
}


def first_memory(name: str, envs: int, horizon: int) -> Any:
    if name == "e3b":
        return jnp.tile(10 * jnp.eye(_FEATURES), (envs, 1, 1))
    return (jnp.zeros((envs, horizon, _FEATURES)), Moments.empty(), Moments.empty()) if name == "ngu" else None


def score(name: str, memory: Any, seen: dict[str, Array], age: Array) -> tuple[Any, Array]:
    """One step of all envs."""
    if name == "e3b":
        before, after = seen["before"] / _FEATURES**0.5, seen["after"] / _FEATURES**0.5
        memory = jnp.where(age[:, None, None] == 0, 10 * jnp.eye(_FEATURES), memory)
        direction = jnp.einsum("eij,ej->ei", memory, before)
        scale = 1 + jnp.sum(before * direction, axis=-1)
        memory -= direction[:, :, None] * direction[:, None] / scale[:, None, None]
        return memory, jnp.einsum("ei,eij,ej->e", after, memory, after)
    if name == "ngu":
        entries, distances, errors = memory
        entries = entries.at[jnp.arange(len(age)), age].set(seen["before"])
        squared = jnp.sum((entries - seen["after"][:, None]) ** 2, axis=-1)
        nearest = -jax.lax.top_k(jnp.where(jnp.arange(entries.shape[1]) <= age[:, None], -squared, -jnp.inf), 10)[0]
        distances, errors = (
            distances.add(jnp.where(nearest < jnp.inf, nearest, distances.mean)),
            errors.add(seen["rnd"]),
        )
        lifelong = jnp.clip(1 + (seen["rnd"] - errors.mean) / errors.std(), 1, 5)
        return (entries, distances, errors), episodic_novelty(nearest, distances.mean) * lifelong
    return memory, seen["rnd" if name == "rnd" else "forward"]


def descend(key: Array, learner: TrainState, loss: Callable[..., Array], data: Any, epochs: int, batches: int) -> Any:
    def step(learner: TrainState, batch: Any) -> tuple[TrainState, None]:
        return learner.apply_gradients(grads=jax.grad(loss)(learner.params, batch)), None

    def epoch(learner: TrainState, key: Array) -> tuple[TrainState, None]:
        order = jax.random.permutation(key, data["action"].size).reshape(batches, -1)
        return jax.lax.scan(step, learner, jax.tree.map(lambda x: x.reshape(-1, *x.shape[2:])[order], data))

    return jax.lax.scan(epoch, learner, jax.random.split(key, epochs))[0]


def training(env: Any, params: Any, name: str, method: jx.PPO, steps: int) -> Any:
    """Gives the share of late episodes that succeed."""
    method = method.for_env(method.adapted(env))
    task, count = method.task(env, params), method.num_envs
    bonus, learnt = method.bonus, getattr(method.bonus, "first", method.bonus)
    actions, (networks, losses) = task.actions.size, TRAINED[name]
    policy, models = mlp(actions + 2, gain=0.01), Models(actions)

    def learner(weights: Any, rate: float, largest: float) -> TrainState:
        optimiser = optax.chain(optax.clip_by_global_norm(largest), optax.adam(rate, eps=1e-5))
        return TrainState.create(apply_fn=None, params=weights, tx=optimiser)

    def policy_loss(weights: Any, batch: dict[str, Array]) -> Array:
        outputs = policy.apply(weights, batch["obs"])
        log_policy = nn.log_softmax(outputs[:, :actions])
        ratio = jnp.exp(jnp.take_along_axis(log_policy, batch["action"][:, None], axis=1)[:, 0] - batch["chosen"])
        clipped = jnp.clip(ratio, 1 - method.clip, 1 + method.clip)
        gain = jnp.minimum(ratio * batch["advantage"], clipped * batch["advantage"])
        entropy = -jnp.sum(jnp.exp(log_policy) * log_policy, axis=1)
        error = jnp.sum((outputs[:, actions:] - batch["target"]) ** 2, axis=1)
        return jnp.mean(method.value_weight * error - gain - method.entropy_weight * entropy)

    def run(key: Array) -> Array:
        key, env_key, policy_key, model_key = jax.random.split(key, 4)
        obs, state = jax.vmap(env.reset, (0, None))(jax.random.split(env_key, count), params)
        obs, age = task.features(obs), jnp.zeros(count, jnp.int32)
        moments = Moments.empty(task.num_features).add(obs)
        frozen = models.init(model_key, {"obs": obs, "next_obs": obs, "action": age}, moments)["params"]

        def look(weights: Any, step: dict[str, Array], moments: Moments) -> dict[str, Array]:
            return models.apply({"params": frozen | weights}, step, moments)

        def update(carry: tuple[Any, ...], key: Array) -> tuple[tuple[Any, ...], Array]:
            actor, model, moments, scale, envs = carry

            def act(carry: tuple[Any, ...], _: None) -> tuple[tuple[Any, ...], dict[str, Array]]:
                key, (obs, state, age, memory, running) = carry
                key, action_key, step_key = jax.random.split(key, 3)
                outputs = policy.apply(actor.params, obs)
                action = jax.random.categorical(action_key, outputs[:, :actions])
                next_obs, state, reward, terminated, truncated, info = jax.vmap(env.step, (0, 0, 0, None))(
                    jax.random.split(step_key, count), state, action, params
                )
                step = {"obs": obs, "action": action, "next_obs": task.features(info["final_observation"])}
                memory, raw = score(name, memory, look(model.params, step, moments), age)
                done, running = terminated | truncated, method.intrinsic_discount * running + raw
                step |= {"reward": reward, "raw": raw, "running": running, "done": done}
                chosen = nn.log_softmax(outputs[:, :actions])[jnp.arange(count), action]
                step |= {"chosen": chosen, "value": outputs[:, actions:]}
                return (key, (task.features(next_obs), state, (age + 1) * ~done, memory, running)), step

            (key, envs), data = jax.lax.scan(act, (key, envs), length=method.rollout_length)
            scale = scale.add(data["running"])
            rewards = jnp.stack([data["reward"], bonus.weight * data["raw"] / scale.std()], axis=-1)
            goes_on = ~jnp.stack([data["done"], data["done"] & bonus.episodic_return], axis=-1)

            def back(later: tuple[Array, Array], now: tuple[Array, ...]) -> tuple[tuple[Array, Array], Array]:
                (advantage, next_value), (reward, value, goes_on) = later, now
                advantage = reward - value + method.discount * goes_on * (next_value + method.trace_decay * advantage)
                return (advantage, value), advantage

            last = policy.apply(actor.params, envs[0])[:, actions:]
            _, advantages = jax.lax.scan(back, (0 * last, last), (rewards, data["value"], goes_on), reverse=True)
            advantage = jax.nn.standardize(
                advantages @ jnp.array([method.extrinsic_weight, 1]), axis=None, epsilon=1e-12
            )
            data |= {"advantage": advantage, "target": advantages + data["value"]}
            moments, keys = moments.add(data["next_obs"]), jax.random.split(key)

            def model_loss(weights: Any, batch: dict[str, Array]) -> Array:
                return sum(share * look(weights, batch, moments)[loss].mean() for loss, share in losses.items())

            actor = descend(keys[0], actor, policy_loss, data, method.epochs, method.minibatches)
            model = descend(keys[1], model, model_loss, data, learnt.epochs, method.minibatches)
            return (actor, model, moments, scale, envs), jnp.mean(data["reward"], where=data["done"])

        actor = learner(policy.init(policy_key, obs), method.learning_rate, method.max_grad_norm)
        model = learner({network: frozen[network] for network in networks}, learnt.learning_rate, 10.0)
        envs = obs, state, age, first_memory(name, count, task.horizon), jnp.zeros(count)
        keys = jax.random.split(key, method.updates_for(steps))
        return late_mean(jax.lax.scan(update, (actor, model, moments, Moments.empty(), envs), keys)[1])

    return run
