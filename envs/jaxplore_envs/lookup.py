"""An environment from whatever names one: an id of ours, gymnax's or Craftax's, or a file, with any `+feature`."""

import dataclasses
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import gymnax
import numpy as np

from jaxplore_envs import index, registry
from jaxplore_envs.adapters import optional_ids
from jaxplore_envs.core.checks import InputError, check_name, check_range
from jaxplore_envs.core.door import adapt
from jaxplore_envs.user_files import is_reference, load_env
from jaxplore_envs.world.user_maps import MAP_OPTIONS, UserMap, load_map
from jaxplore_envs.wrappers.adding import OPTIONS_OF_ANY_ENV, add_feature, add_in_full
from jaxplore_envs.wrappers.features import ADDITIONS
from jaxplore_envs.wrappers.wrapper import WithFeature

_TRUE_OF_ANY = [("size", "small"), ("observation", "symbolic")]  # the defaults, which ask for no change


def split_features(name: str) -> tuple[str, list[str]]:
    """The name without the features that follow it, and those. A file's own name may hold a plus."""
    first, plus, last = name.rpartition("+")
    if (
        not plus
        or os.path.exists(Path(name).expanduser())
        or Path(last).suffix
        or is_reference(last)
        or Path(last).name != last
    ):
        return name, []
    check_name("feature", last.strip(), ADDITIONS)
    name, features = split_features(first.strip())
    return name, [*features, last.strip()]


def with_features(env: Any, params: Any, features: list[str], strength: float = 1.0) -> tuple[Any, Any]:
    """The dial is the last one's."""
    check_range("strength", strength, 0, 1)
    for feature in features:
        env, params = add_feature(env, params, feature)
    if strength != 1:
        params = params.replace(strength=float(strength))
        env = dataclasses.replace(env, params=params)
    return env, params


def make(name: str, **options: Any) -> tuple[Any, Any]:
    base, features = split_features(name)
    _check_id(base)
    for option in options:
        check_name(f"option of {name}", option, options_of(name))
    return _build(base, features, options)


def remake(env_id: str, options: dict[str, Any]) -> tuple[Any, Any] | None:
    """An env from its `id` and its options, if those are all that it takes."""
    base, *features = env_id.split("+")
    if base == UserMap.id:
        env = UserMap(**options)
        return with_features(env, env.default_params, features)
    return make(env_id, **options) if base in gymnax.registered_envs or _optional(base) else None


def find(name: str | os.PathLike[str], **options: Any) -> tuple[Any, Any]:
    """Options that are None are left out."""
    name = os.fspath(name)
    return _build(*split_features(name), _taken(name, options_of(name), options))


def _build(name: str, features: list[str], options: dict[str, Any]) -> tuple[Any, Any]:
    dial = {"strength": options.pop("strength")} if features and "strength" in options else {}
    own = {option: options.pop(option) for option in _own_options(name) if option in options}
    if is_reference(name):
        made = load_env(name)
    elif _is_file(name):
        made = load_map(name, **own)
    elif maker := _optional(name):
        made = maker.make(**own)
    else:
        made = registry.make(name, **own) if name in index.ids() else gymnax.make(name)
    return with_features(*add_in_full(*made, **options), features, **dial)


def _own_options(name: str) -> list[str]:
    if is_reference(name):
        return []
    if _is_file(name):
        return MAP_OPTIONS
    _check_id(name)
    if maker := _optional(name):
        return maker.options
    return registry.options_of(name) if name in index.ids() else []


def _optional(name: str) -> optional_ids.Maker | None:
    return None if name in gymnax.registered_envs else optional_ids.maker(name)


def _check_id(name: str) -> None:
    if not (name in gymnax.registered_envs or _optional(name)):
        try:
            check_name("environment", name, [*gymnax.registered_envs, *optional_ids.OPTIONAL_IDS])
        except InputError as error:
            raise InputError(f"{error}{optional_ids.advice_for(name)}") from None


def options_of(name: str) -> list[str]:
    name, features = split_features(name)
    return list(dict.fromkeys([*_own_options(name), *OPTIONS_OF_ANY_ENV, *["strength"] * bool(features)]))


def _is_file(name: str) -> bool:
    path = Path(name).expanduser()
    return name not in gymnax.registered_envs and (os.path.exists(path) or bool(path.suffix) or path.name != name)


def _taken(name: str, known: Collection[str], options: dict[str, Any]) -> dict[str, Any]:
    given = {option: value for option, value in options.items() if value is not None}
    for option, value in given.items():
        if option not in known and (option, value) not in _TRUE_OF_ANY:
            raise InputError(f"{name} has no option {option}: it has {', '.join(dict.fromkeys(known))}")
    return {option: value for option, value in given.items() if option in known}


def with_options(env: Any, params: Any, **options: Any) -> tuple[Any, Any]:
    """An env that is already made, made again with more options. Whatever was changed in its params is kept."""
    adapted = adapt(env)
    name = adapted.name if adapted.is_built_in else f"{adapted.name}, which is wrapped or your own,"
    options = _taken(name, [*adapted.options, *OPTIONS_OF_ANY_ENV], options)
    for option, value in options.items():
        if (own := adapted.changed_options.get(option, value)) != value:
            raise InputError(f"{name} was made with {option}={own!r}, and the sweep asks for {value!r}: drop one")
    if not (options := {name: value for name, value in options.items() if adapted.options.get(name) != value}):
        return env, params
    if isinstance(env, WithFeature):
        return _rewrapped(env, params, *with_options(env.beneath.source, env.inner_params(params), **options))
    own = {option: options.pop(option) for option in adapted.options if option in options}
    if own:
        remade, defaults = dataclasses.replace(env, **own), vars(env.default_params)
        changed = {field: x for field, x in vars(params).items() if not np.array_equal(x, defaults[field])}
        env, params = remade, remade.default_params.replace(**changed)
    return add_in_full(env, params, **options)


def _rewrapped(old: WithFeature, old_params: Any, env: Any, params: Any) -> tuple[Any, Any]:
    ours = old_params.replace(inner=params, max_steps_in_episode=adapt(env).horizon(params))
    return dataclasses.replace(old, beneath=adapt(env), params=ours), ours
