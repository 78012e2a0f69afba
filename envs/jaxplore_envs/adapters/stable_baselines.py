"""Many copies of any gymnax env for Stable-Baselines3, whose vector envs differ from Gymnasium's."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv

from jaxplore_envs.adapters.gymnasium_vector import GymnasiumVectorEnv


class StableBaselinesVecEnv(VecEnv):
    """All its envs are one object, so what is asked of some is asked of that. `info` is told where episodes end."""

    def __init__(self, env: Any, params: Any, num_envs: int, render_mode: str | None = None) -> None:
        self.envs = envs = GymnasiumVectorEnv(env, params, num_envs, AutoresetMode.SAME_STEP, render_mode)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)

    def reset(self) -> Any:
        obs, _ = self.envs.reset(seed=self._seeds)
        self._reset_seeds()
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> Any:
        obs, reward, terminated, truncated, told = self.envs.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        final = {name: x for name, x in told.get("final_info", {}).items() if name[0] != "_" and type(x) is np.ndarray}
        for env in np.flatnonzero(terminated | truncated):
            infos[env] = {name: values[env] for name, values in final.items()}
            infos[env] |= {"terminal_observation": told["final_obs"][env], "TimeLimit.truncated": not terminated[env]}
            if "success" in final:
                infos[env]["is_success"] = bool(final["success"][env])
        return obs, reward.astype(np.float32), terminated | truncated, infos

    def get_images(self) -> Any:
        return self.envs.render() or [None] * self.num_envs

    def close(self) -> None:
        self.envs.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.envs, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self.envs, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **options: Any) -> list[Any]:
        return [getattr(self.envs, method_name)(*arguments, **options)] * len(list(self._get_indices(indices)))

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
