"""MuJoCo's bodies in a flat view. Its own renderer needs OpenGL, which servers often lack."""

from typing import Any

import mujoco
import numpy as np
from PIL import Image, ImageDraw

_SIDE = 240


def draw_bodies(model: Any, positions: Any) -> np.ndarray:
    """Spheres and capsules, around the first body: from the side where there is gravity, and else from above."""
    data, axes = mujoco.MjData(model), [0, 2] if np.any(model.opt.gravity) else [0, 1]
    data.qpos[:] = positions
    mujoco.mj_kinematics(model, data)
    is_capsule = model.geom_type == int(mujoco.mjtGeom.mjGEOM_CAPSULE)
    half = data.geom_xmat.reshape(-1, 3, 3)[..., 2] * (model.geom_size[:, 1] * is_capsule)[:, None]
    scale = _SIDE / (2 * model.stat.extent)
    points = (data.geom_xpos + np.stack([half, -half]) - data.xpos[1])[..., axes] * [scale, -scale] + _SIDE / 2
    pen = ImageDraw.Draw(image := Image.new("RGB", (_SIDE, _SIDE), "white"))
    for geom in np.flatnonzero(is_capsule | (model.geom_type == int(mujoco.mjtGeom.mjGEOM_SPHERE))):
        colour, radius = tuple((255 * model.geom_rgba[geom, :3]).astype(int)), scale * model.geom_size[geom, 0]
        pen.line(points[:, geom].ravel().tolist(), colour, round(2 * radius))
        for end in points[:, geom]:
            pen.ellipse([*(end - radius), *(end + radius)], colour)
    return np.asarray(image)
