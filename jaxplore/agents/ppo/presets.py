"""The defaults of PPO that follow the task. `docs/agents.md` gives the reasons."""

from typing import Any

from jaxplore_envs.core.door import AdaptedEnv

BY_PRESET: Any = None  # a setting that is left to the preset
PRESETS: dict[str, dict[str, Any]] = {
    "light": {
        "rollout_length": 32,
        "epochs": 2,
        "intrinsic_discount": 0.99,
        "entropy_weight": 0.08,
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
        "rollout_length": 64,
        "epochs": 3,
        "intrinsic_discount": 0.98,
        "entropy_weight": 0.05,
        "settling_rewards": 30.0,
        "barrier_share": 0.7,
        "extrinsic_weight": 10.0,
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
