"""The defaults of PPO that follow the task. `docs/agents.md` gives the reasons."""

from typing import Any

from jaxplore_envs.core.door import AdaptedEnv

BY_PRESET: Any = None  # a setting that is left to the preset
PRESETS: dict[str, dict[str, Any]] = {
    "light": {
        "num_envs": 32,
        "settling_rewards": 0.0,
        "barrier_share": 0.0,
        "extrinsic_weight": 2.0,
        "trace_decay": 0.95,
        "cell_features": 0,
        "layer_norm": False,
        "memory_skip": False,
        "scale_values": False,
    },
    "heavy": {
        "num_envs": 64,
        "settling_rewards": 30.0,
        "barrier_share": 0.5,
        "extrinsic_weight": 20.0,
        "trace_decay": 0.9,
        "cell_features": 6,
        "layer_norm": True,
        "memory_skip": True,
        "scale_values": True,
    },
}
_LONG_TRAINING = 5_000_000  # steps


def preset_for(env: AdaptedEnv) -> str:
    """Without a budget to go by, costly levels tell of a task that is varied, and whose steps outweigh the learner."""
    is_demanding = env.has_costly_levels if env.step_budget is None else env.step_budget >= _LONG_TRAINING
    return "heavy" if is_demanding else "light"
