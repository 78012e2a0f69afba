"""Make our envs known to gymnax and to Gymnasium, once a program imports either."""

from functools import partial
from typing import Any

import wrapt

from jaxplore_envs.index import ids, make


def _build(env_id: str, **options: Any) -> Any:
    return make(env_id, **options)[0]


def _in_gymnax(gymnax: Any) -> None:
    for env_id in ids():
        gymnax.register(env_id, partial(_build, env_id))


def _in_gymnasium(gymnasium: Any) -> None:
    one = "jaxplore_envs.adapters.gymnasium_env:RegisteredEnv"
    many = "jaxplore_envs.adapters.gymnasium_vector:registered_vector_env"
    for env_id in ids():
        gymnasium.register(f"jaxplore/{env_id}", one, vector_entry_point=many, kwargs={"env_id": env_id})


def _in_visualizer(module: Any) -> None:
    """gymnax's Visualizer picks its drawing from a closed list of names, and leaves every other env blank."""

    def update(original: Any, visualizer: Any, arguments: Any, options: Any) -> Any:
        from jaxplore_envs.core.door import adapt

        if hasattr(visualizer.env, "engine") or visualizer.env.name in ids():
            frame = arguments[0] if arguments else options["frame"]
            visualizer.ax.clear()
            visualizer.ax.set_axis_off()
            picture = adapt(visualizer.env).painter(visualizer.env_params)(visualizer.state_seq[frame])
            visualizer.im = visualizer.ax.imshow(picture, interpolation="nearest")
        return original(*arguments, **options)

    wrapt.wrap_function_wrapper(module, "Visualizer.update", update)


def register() -> None:
    wrapt.register_post_import_hook(_in_gymnax, "gymnax")
    wrapt.register_post_import_hook(_in_gymnasium, "gymnasium")
    wrapt.register_post_import_hook(_in_visualizer, "gymnax.visualize.visualizer")
