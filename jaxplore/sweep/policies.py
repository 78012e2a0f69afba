"""Rebuild one run's policy from a sweep's folder. Only classes of this package are ever made from stored names."""

from typing import Any

import gymnax
import jax
import jax.numpy as jnp

import jaxplore_envs as jxe
from jaxplore.agents.agent import Method
from jaxplore.agents.go_explore.cells import STATE_ID
from jaxplore.agents.go_explore.settings import PolicyGoExplore
from jaxplore.agents.registry import METHODS, MethodLike, as_method
from jaxplore.agents.trained import TrainedPolicy
from jaxplore.bonuses.bonus import Bonus, Gate, Product, Sum
from jaxplore.sweep import identity, store
from jaxplore.sweep.folder import Folder
from jaxplore.sweep.manifest import Manifest
from jaxplore.sweep.plan import dialled, variant
from jaxplore_envs import InputError

_BUILT_IN: list[type] = [Sum, Product, Gate, *(type(part) for known in METHODS.values() for part in known.nested())]
_CLASSES = {kind.__name__: kind for kind in _BUILT_IN}


def _within(settings: dict[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in settings.items() if name.startswith(prefix)}


def _rebuild(settings: dict[str, Any]) -> Any:
    """A blank bonus stands in for a user's code. A bonus acts only by its veto, and cells only if followed."""
    if settings["class"] not in _CLASSES:
        return Bonus()
    inner = {name.partition(".")[0] for name in settings if "." in name}
    fields = {name: value for name, value in settings.items() if "." not in name and name != "class"}
    if fields.get("cell") not in (None, STATE_ID):
        if _CLASSES[settings["class"]] is PolicyGoExplore:
            return Bonus()
        fields["cell"] = None
    return _CLASSES[settings["class"]](**fields, **{name: _rebuild(_within(settings, f"{name}.")) for name in inner})


def _env(label: str, settings: dict[str, Any]) -> tuple[Any, Any]:
    options = _within(settings, "option.")
    if settings["id"] == "Map":
        return jxe.from_map(**options)
    if settings["id"] in jxe.ids():
        return jxe.make(settings["id"], **options)
    for name in (settings["id"], label):
        if name in gymnax.registered_envs:
            return gymnax.make(name)
    raise InputError(f"env {label!r} was not made from an id: pass it as env=(env, params)")


def load_policy(
    folder: Folder, manifest: Manifest, run: store.StoredRun, env: Any, method: MethodLike | None
) -> TrainedPolicy:
    labels = run.labels
    env_settings, method_settings = (
        manifest.env[labels["env"]]["settings"],
        manifest.method[labels["method"]]["settings"],
    )
    env, params = env or _env(labels["env"], env_settings)
    if changes := identity.setting_changes(
        env_settings, identity.describe_env(env, params) | {"steps": env_settings["steps"]}
    ):
        raise InputError(f"env {labels['env']!r} is not the stored one ({changes[0]}): pass that as env=(env, params)")
    settings = _rebuild(method_settings) if method is None else as_method(method)
    needs_method = InputError(f"method {labels['method']!r} acts through code of yours: pass it as method=")
    if not isinstance(settings, Method):
        raise needs_method
    settings, params = variant(settings.for_env(env), labels).for_acting(), dialled(params, labels)
    task = settings.task(env, params)
    agent = settings.agent(env, params, task)
    types = jax.eval_shape(lambda: agent.weights(agent.init(jax.random.key(0))))
    with store.opened(folder / "policies" / run.batch) as arrays:
        if set(arrays.files) != set(map(store.stored_name, store.named_arrays(types))):
            raise needs_method
        leaves = [jnp.asarray(store.read_weights(arrays, name, run.row)) for name in store.named_arrays(types)]
    return TrainedPolicy(env, params, settings, task, jax.tree.unflatten(jax.tree.structure(types), leaves))
