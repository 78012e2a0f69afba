"""RLeXplore's side of `races.py`. It runs in an environment of its own, which has no jaxplore.

In rllte-core 1.0.1, `train` adds the bonus to the rewards after it has worked out the advantages, so the bonus would
reach no update. `update` below works them out again.
"""

import json
import sys
import time
from collections import deque
from contextlib import suppress

import gymnasium
import minigrid  # noqa: F401
import numpy as np
import torch
from rllte.agent import PPO
from rllte.env.utils import Gymnasium2Torch
from rllte.xplore.reward import E3B, RND

SYMBOLS = np.array([11, 6, 3])


class OneHotView(gymnasium.ObservationWrapper):
    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self._firsts = np.cumsum(np.tile(SYMBOLS, 49)) - np.tile(SYMBOLS, 49)
        self.observation_space = gymnasium.spaces.Box(0, 1, (49 * SYMBOLS.sum(),), np.float32)

    def observation(self, observation: dict) -> np.ndarray:
        features = np.zeros(self.observation_space.shape, np.float32)
        features[self._firsts + observation["image"].ravel()] = 1
        return features


class Finished(Exception):
    pass


def race(task: str, bonus: str, seed: int, seconds: float, settings: dict, episodes: int, success: float) -> dict:
    envs, successes, looks = settings["num_envs"], deque(maxlen=episodes), []

    class Racer(PPO):
        def update(self) -> None:
            with torch.no_grad():
                self.storage.compute_returns_and_advantages(self.policy.get_value(self.storage.observations[-1]))
            super().update()
            looks.append(time.perf_counter())
            successes.extend(float(x) > 0 for x in vector.return_queue)
            vector.return_queue.clear()
            if is_solved() or looks[-1] - began > seconds:
                raise Finished

    def is_solved() -> bool:
        return len(successes) == episodes and np.mean(successes) >= success

    torch.set_num_threads(1)
    began, makers = time.perf_counter(), [lambda: OneHotView(gymnasium.make(f"MiniGrid-{task}-v0"))] * envs
    vector = gymnasium.wrappers.RecordEpisodeStatistics(gymnasium.vector.SyncVectorEnv(makers), deque_size=10**6)
    env, per_update = Gymnasium2Torch(vector, "cpu"), envs * settings["rollout_length"]
    agent = Racer(
        env,
        seed=seed,
        num_steps=settings["rollout_length"],
        batch_size=per_update // settings["minibatches"],
        n_epochs=settings["epochs"],
        hidden_dim=settings["trunk"][-1],
        lr=settings["learning_rate"],
        ent_coef=settings["entropy_weight"],
        discount=settings["discount"],
        clip_range=settings["clip"],
        clip_range_vf=None,
    )
    # RND's own whitening would first play 2,560 steps of every env, which ours does not.
    agent.set(reward={"rnd": RND, "e3b": E3B}[bonus](env, beta=0.01, latent_dim=32, obs_norm_type="none"))
    with suppress(Finished):
        agent.train(10**9, log_interval=10**9, save_interval=10**9)
    speed = per_update * (len(looks) - 1) / (looks[-1] - looks[0])
    return {"solved": bool(is_solved()), "s": looks[-1] - began, "steps": per_update * len(looks), "steps/s": speed}


if __name__ == "__main__":
    print(json.dumps(race(**json.loads(sys.argv[1]))))
