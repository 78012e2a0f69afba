"""Put a feature on an environment, or say why it cannot take one."""

import math
from typing import Any

import jax
import numpy as np

from jaxplore_envs.core.capabilities import declared
from jaxplore_envs.core.checks import InputError, check_name, check_range
from jaxplore_envs.core.door import AdaptedEnv, adapt
from jaxplore_envs.core.trees import keys_as_bits
from jaxplore_envs.wrappers.canvases import BOX_SHARE, canvas_for
from jaxplore_envs.wrappers.features import ADDITIONS, Addition, StickyActions
from jaxplore_envs.wrappers.screens import SCREENS
from jaxplore_envs.wrappers.wrapper import FeatureParams, WithFeature

OPTIONS_OF_ANY_ENV = ("sticky_probability", "distractor")
_STARTS_COMPARED = 16


def add_feature(env: Any, params: Any, name: str) -> tuple[WithFeature, FeatureParams]:
    """Any environment with one of the features that need no map. The new `params.strength` is that feature's dial."""
    check_name("feature", name, ADDITIONS)
    return _wrap(env, params, ADDITIONS[name], name, is_dialled=True)


def add_in_full(env: Any, params: Any, sticky_probability: float = 0, distractor: str | None = None) -> tuple[Any, Any]:
    """These apply at every strength, and leave the env its own dial."""
    check_range("sticky_probability", sticky_probability, 0, 1)
    if distractor is not None:
        check_name(f"distractor for {adapt(env).name}, which is none of our grids,", distractor, SCREENS)
        env, params = _wrap(env, params, ADDITIONS[distractor], distractor, is_dialled=False)
    if sticky_probability:
        env, params = _wrap(env, params, StickyActions(float(sticky_probability)), "sticky-actions", is_dialled=False)
    return env, params


def _wrap(env: Any, params: Any, feature: Addition, name: str, is_dialled: bool) -> tuple[WithFeature, FeatureParams]:
    beneath = adapt(env)
    params = beneath.default_params if params is None else params
    if (horizon := beneath.horizon(params)) is None:
        raise InputError(f"{beneath.name} tells no time limit: give its params, or the env, a max_steps_in_episode")
    if name == "pixel-noise" and min(canvas_for(beneath.observation_spec(params)).extent) < BOX_SHARE:
        raise InputError(f"pixel-noise would hide all or none of {beneath.name}'s observation: try noise-panel")
    if feature.picks_levels and not _has_several_levels(beneath, params):
        raise InputError(f"procedural-levels needs an env that can draw levels, and {beneath.name} always starts alike")
    ours = FeatureParams(
        max_steps_in_episode=horizon,
        inner=params,
        strength=params.strength if beneath.has_dial(params) and not is_dialled else 1.0,
        layout_seed=params.layout_seed if beneath.has_layouts(params) else 0,
    )
    return WithFeature(beneath, feature, name, is_dialled, ours), ours


def _has_several_levels(env: AdaptedEnv, params: Any) -> bool:
    if env.has_layouts(params):
        return declared(env.source, "layouts", math.inf) > 1
    if env.has_costly_levels:
        return True
    starts = jax.vmap(lambda key: env.reset(key, params))(jax.random.split(jax.random.key(0), _STARTS_COMPARED))
    return any(np.any(leaf != leaf[0]) for leaf in jax.device_get(jax.tree.leaves(keys_as_bits(starts))))
