"""Each bonus from its formula, in float64, one step and one env at a time."""

from collections import Counter

import numpy as np
from scipy.special import expit, log_softmax

from support import TASK


def one_hot(obs):
    return np.concatenate([np.eye(count)[obs[..., channel]] for channel, count in enumerate(TASK.symbols)], axis=-1)


def mlp(layers, x):
    for index in range(len(layers)):
        layer = layers[f"Dense_{index}"]
        kernel = layer["kernel"] if "kernel" in layer else layer["kernel_transposed"].T
        x = (np.maximum(x, 0) if index else x) @ np.float64(kernel) + np.float64(layer["bias"])
    return x


def episodes_so_far(rollout, before):
    """For each step and env: the values of `before` from the start of its episode up to that step."""
    memories = [[] for _ in rollout.done[0]]
    for time, dones in enumerate(rollout.done):
        for env, done in enumerate(dones):
            memories[env].append(before[time, env])
            yield time, env, np.array(memories[env])
            if done:
                memories[env] = []


def visits(rollout, before, after):
    counts = np.zeros(rollout.done.shape)
    for time, env, memory in episodes_so_far(rollout, before):
        counts[time, env] = 1 + sum(np.array_equal(entry, after[time, env]) for entry in memory)
    return counts


def count(rollout):
    seen, bonuses = Counter(), []
    for views in rollout.next_obs:
        seen.update(view.tobytes() for view in views)
        bonuses.append([seen[view.tobytes()] ** -0.5 for view in views])
    return np.array(bonuses)


def pseudo_count(views, symbols, offsets):
    """From the densities themselves. `views` is [time, env, cell]."""

    def events(view):
        contexts = [
            (cell, *(view[cell - back] if cell >= back else 0 for back in offsets)) for cell in range(len(view))
        ]
        return Counter(contexts) + Counter(zip(contexts, view, strict=True)), list(zip(contexts, view, strict=True))

    def density(counts, cells):
        return np.prod([(counts[cell] + 0.5) / (counts[cell[0]] + symbols / 2) for cell in cells])

    counts, bonuses = Counter(), np.zeros(views.shape[:2])
    for time, by_env in enumerate(views):
        for env, (added, cells) in enumerate(map(events, by_env)):
            before, after = density(counts, cells), density(counts + added, cells)
            bonuses[time, env] = (before * (1 - after) / (after - before) + 0.01) ** -0.5
        counts = sum((events(view)[0] for view in by_env), counts)
    return bonuses


def rnd(predictor, target, rollout, obs=None):
    seen, x = one_hot(rollout.next_obs), one_hot(rollout.next_obs if obs is None else obs)
    x = np.clip((x - seen.mean(axis=(0, 1))) / np.maximum(seen.std(axis=(0, 1)), 0.01), -5, 5)
    return np.mean((mlp(predictor["params"], x) - mlp(target["params"], x)) ** 2, axis=-1)


def noveld(predictor, target, rollout):
    before, after = (np.sqrt(32 * rnd(predictor, target, rollout, obs)) for obs in (rollout.obs, rollout.next_obs))
    return np.maximum(after - 0.5 * before, 0) * (visits(rollout, rollout.obs, rollout.next_obs) == 1)


def embed(params, rollout):
    raw = mlp(params["encoder"], one_hot(np.stack([rollout.obs, rollout.next_obs])))
    return (raw - raw.mean(axis=-1, keepdims=True)) / np.sqrt(raw.var(axis=-1, keepdims=True) + 1e-5)


def chosen(values, rollout):
    return np.take_along_axis(values, rollout.action[..., None], axis=-1)[..., 0]


def inverse_model(params, rollout):
    before, after = embed(params["embedding"], rollout)
    return before, after, -chosen(log_softmax(mlp(params["head"], np.dstack([before, after])), axis=-1), rollout)


def predict(params, before, rollout):
    return before + mlp(params["head"], np.dstack([before, 3 * np.eye(4)[rollout.action]]))


def forward_error(params, before, after, rollout):
    return np.mean((predict(params, before, rollout) - after) ** 2, axis=-1)


def icm(params, rollout):
    before, after, cross_entropy = inverse_model(params["inverse"], rollout)
    return 0.5 * np.sum((predict(params["forward"], before, rollout) - after) ** 2, axis=-1), cross_entropy


def ride(params, rollout):
    before, after, _ = inverse_model(params["inverse"], rollout)
    return np.linalg.norm(after - before, axis=-1) / np.sqrt(visits(rollout, rollout.obs, rollout.next_obs))


def ngu(inverse, predictor, target, rollout):
    """The episodic part and the lifelong multiplier."""
    before, after, _ = inverse_model(inverse, rollout)
    neighbours = [[] for _ in rollout.done]
    for time, env, memory in episodes_so_far(rollout, before):
        neighbours[time].append(np.sort(np.sum((memory - after[time, env]) ** 2, axis=-1))[:10])
    episodic, all_distances = np.zeros(rollout.done.shape), []
    for time, by_env in enumerate(neighbours):
        all_distances.extend(np.concatenate(by_env))
        for env, distances in enumerate(by_env):
            kernel = 1e-4 / (np.maximum(distances / np.mean(all_distances) - 0.008, 0) + 1e-4)
            episodic[time, env] = 1 / (np.sqrt(kernel.sum()) + 0.001)
    error = rnd(predictor, target, rollout)
    return episodic, np.clip(1 + (error - error.mean()) / error.std(), 1, 5)


def by_episode(rollout, before, after, formula):
    bonuses = np.zeros(rollout.done.shape)
    for time, env, memory in episodes_so_far(rollout, before):
        bonuses[time, env] = formula(memory, after[time, env])
    return bonuses


def e3b(params, rollout):
    before, after = embed(params["embedding"], rollout) / np.sqrt(32)
    return by_episode(
        rollout, before, after, lambda past, new: new @ np.linalg.inv(0.1 * np.eye(32) + past.T @ past) @ new
    )


def ec(params, rollout, percentile):
    def reached(stored, embedding):
        logits = float(params["offset"]) - 16 * np.mean((np.array(stored) - embedding) ** 2, axis=-1)
        return np.percentile(expit(logits), percentile)

    def bonus(past, new):
        stored = [past[0]]
        for embedding in past[1:]:
            if reached(stored, embedding) < 0.5:
                stored.append(embedding)
        return 0.5 - reached(stored, new)

    return by_episode(rollout, *embed(params["embed"], rollout), bonus)


def deir(params, rollout):
    cell = params["history"]

    def bonus(views, new):
        histories = [np.zeros(32)]
        for view in views:
            driven, recalled = (
                mlp({"Dense_0": cell["Dense_0"]}, view),
                histories[-1] @ np.float64(cell["recurrent_transposed"]).T,
            )
            reset, update = np.split(expit(driven[:64] + recalled[:64]), 2)
            histories.append(update * histories[-1] + (1 - update) * np.tanh(driven[64:] + reset * recalled[64:]))
        pairs = zip(views, histories[:-1], strict=True)
        return min(np.sum((view - new) ** 2) / (np.linalg.norm(then - histories[-1]) + 1e-6) for view, then in pairs)

    return by_episode(rollout, *embed(params["embed"], rollout), bonus)


def etd(params, rollout):
    def distance(x, y):
        return max(0, *(x - y)[:16]) + np.sqrt(np.sum((x - y)[16:] ** 2) + 1e-8)

    before, after = mlp(params["encoder"], one_hot(np.stack([rollout.obs, rollout.next_obs])))[..., 1:]
    return by_episode(rollout, before, after, lambda past, new: min(distance(old, new) for old in past))


def adversary(params, rollout):
    """The log-ratio of the action taken, and the KL divergence."""
    policy = log_softmax(np.float64(rollout.decision.logits), axis=-1)
    ratios = policy - log_softmax(mlp(params, one_hot(rollout.obs)), axis=-1)
    return chosen(ratios, rollout), np.sum(np.exp(policy) * ratios, axis=-1)


def precedence(params, rollout):
    before, after = embed(params["embedding"], rollout)
    return expit(mlp(params["head"], np.dstack([before, after])) - mlp(params["head"], np.dstack([after, before])))[
        ..., 0
    ]
