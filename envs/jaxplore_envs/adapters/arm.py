"""A robot arm in MJX, after the key insertion of Florensa et al., "Reverse Curriculum Generation"."""

from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from mujoco import MjModel, mjx

from jaxplore_envs.adapters.brax_env import Brax
from jaxplore_envs.adapters.foreign import ForeignParams, ForeignState
from jaxplore_envs.core.checks import as_count
from jaxplore_envs.core.trees import typed_like

_LINK = 0.3  # metres
_BOTTOM = np.array([0.72, 0.0])  # of the slot, as near as the tip can come
_TOLERANCE = 0.03
_START, _START_NOISE = np.array([2.0, 0.0, 0.0]), 0.1
_HORIZON, _SUBSTEPS = 100, 4
# The last link lies along the slot, and the other two make a triangle with its base on the slot's line.
_INSERTED = np.arccos((_BOTTOM[0] - _LINK) / (2 * _LINK)) * np.array([1, -2, 1])
_MODEL = f"""
<mujoco>
  <compiler angle="radian"/>
  <option gravity="0 0 0" timestep="0.02" iterations="1" ls_iterations="4"><flag warmstart="disable"/></option>
  <statistic extent="1"/>
  <default>
    <joint type="hinge" axis="0 0 1" range="-2.6 2.6" damping="1" armature="0.1"/>
    <geom type="capsule" size="0.02" contype="0" conaffinity="1" condim="1" rgba="0.3 0.3 0.3 1"/>
    <motor ctrlrange="-1 1" gear="2"/>
    <default class="link">
      <geom fromto="0 0 0 {_LINK} 0 0" density="300" contype="1" conaffinity="0" rgba="0.2 0.4 0.8 1"/>
    </default>
  </default>
  <worldbody>
    <geom fromto="0.62 0.08 0 0.78 0.08 0" size="0.04"/>
    <geom fromto="0.62 -0.08 0 0.78 -0.08 0" size="0.04"/>
    <geom fromto="0.78 -0.08 0 0.78 0.08 0" size="0.04"/>
    <body><joint name="shoulder"/><geom class="link" contype="0"/>
      <body pos="{_LINK} 0 0"><joint name="elbow"/><geom class="link"/>
        <body pos="{_LINK} 0 0"><joint name="wrist"/><geom class="link"/></body>
      </body>
    </body>
  </worldbody>
  <actuator><motor joint="shoulder"/><motor joint="elbow"/><motor joint="wrist"/></actuator>
</mujoco>
"""


class Joints(NamedTuple):
    qpos: Array
    qvel: Array


class ArmState(NamedTuple):
    data: Joints  # MJX works out all the rest, so that a stored state is small
    obs: Array
    reward: Array
    done: Array
    metrics: dict[str, Array]


def _state(joints: Joints) -> ArmState:
    headings = jnp.cumsum(joints.qpos)
    to_go = _LINK * jnp.stack([jnp.cos(headings).sum(), jnp.sin(headings).sum()]) - _BOTTOM
    won = jnp.float32(jnp.linalg.norm(to_go) < _TOLERANCE)
    return ArmState(joints, jnp.concatenate([joints.qpos, joints.qvel / 4, 4 * to_go]), won, won, {"success": won})


def _at_rest(angles: Any) -> ArmState:
    return _state(Joints(jnp.float32(angles), jnp.zeros(3, jnp.float32)))


class InsertingArm:
    """It has Brax's interface."""

    action_size = 3

    def __init__(self) -> None:
        self.mj_model = MjModel.from_xml_string(_MODEL)
        self._model, self._blank = mjx.put_model(self.mj_model, impl="jax"), mjx.make_data(self.mj_model, impl="jax")

    def reset(self, key: Array) -> ArmState:
        return _at_rest(_START + jax.random.uniform(key, (3,), minval=-_START_NOISE, maxval=_START_NOISE))

    @jax.jit(static_argnums=0)
    def step(self, state: ArmState, action: Array) -> ArmState:
        def substep(_: Array, joints: Joints) -> Joints:
            data = mjx.step(self._model, self._blank.replace(**joints._asdict(), ctrl=action))
            return typed_like(joints, Joints(data.qpos, data.qvel))

        return _state(jax.lax.fori_loop(0, _SUBSTEPS, substep, state.data))


class ArmInsertion(Brax):
    """A planar arm of three links must put its tip to the bottom of a narrow slot. Only that pays."""

    id = name = "ArmInsertion-v0"
    step_budget = 500_000
    has_unit_rewards, has_costly_levels = True, False

    @property
    def made_with(self) -> tuple[dict[str, Any], ...]:
        options = {"max_steps": self.params.max_steps_in_episode}
        return options, {} if options["max_steps"] == _HORIZON else options

    def goal_state(self, state: ForeignState, params: Any = None) -> ForeignState:
        inserted = _at_rest(_INSERTED)
        return state.replace(obs=inserted.obs, inner=inserted)


@cache
def make_arm(max_steps: int = _HORIZON) -> tuple[ArmInsertion, ForeignParams]:
    params = ForeignParams(as_count("max_steps", max_steps))
    return ArmInsertion(InsertingArm(), params, InsertingArm.action_size), params
