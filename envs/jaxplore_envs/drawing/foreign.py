"""The ways in which envs draw themselves, each as a function from a state to uint8[height, width, 3]."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np

from jaxplore_envs.core.checks import InputError


def painter(env: Any, params: Any) -> Callable[[Any], np.ndarray] | None:
    """None for an env that has no way."""
    module = type(env).__module__
    if getattr(env, "render", None):
        return lambda state: _as_pixels(env.render(state, params))
    if module.startswith(("gymnax.environments.classic_control", "gymnax.environments.minatar")):
        return partial(_by_gymnax, env, params)
    if module.startswith("craftax."):
        return _by_craftax(".".join(module.split(".")[:2]))
    return None


def _as_pixels(drawn: Any) -> np.ndarray:
    """Of an array of bytes or of floats in [0, 1], or of a Matplotlib figure, which gymnax returns with its axes."""
    drawn = drawn[0] if isinstance(drawn, tuple) else drawn
    if hasattr(drawn, "savefig"):
        from matplotlib import pyplot
        from matplotlib.backends.backend_agg import FigureCanvasAgg

        pyplot.close(drawn)
        canvas = FigureCanvasAgg(drawn)
        canvas.draw()
        drawn = canvas.buffer_rgba()
    pixels = np.asarray(drawn)
    if pixels.ndim != 3 or pixels.shape[-1] not in (3, 4):
        raise InputError(f"render must give [height, width, 3] or a Matplotlib figure, not shape {pixels.shape}")
    return (np.round(255 * pixels) if pixels.dtype.kind == "f" and pixels.max() <= 1 else pixels)[..., :3].astype(
        np.uint8
    )


def _by_gymnax(env: Any, params: Any, state: Any) -> np.ndarray:
    from gymnasium.error import DependencyNotInstalled
    from gymnax.visualize import Visualizer
    from matplotlib import pyplot

    visualizer = Visualizer(env, params, [state])
    try:
        visualizer.init()
    except DependencyNotInstalled as error:
        raise InputError(f"drawing {env.name} needs another package: {error}") from error
    finally:
        pyplot.close(visualizer.fig)
    return visualizer.im.to_rgba(visualizer.im.get_array(), bytes=True)[..., :3]


def _by_craftax(package: str) -> Callable[[Any], np.ndarray]:
    constants, renderer = (importlib.import_module(f"{package}.{name}") for name in ("constants", "renderer"))
    render = jax.jit(renderer.make_craftax_pixel_renderer(constants.BLOCK_PIXEL_SIZE_IMG))
    return lambda state: np.asarray(render(state)).astype(np.uint8)
