"""Read and check what the user asked a sweep for."""

import ast
import itertools
import math
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from jaxplore.agents.registry import as_method, default_label
from jaxplore.core.index import MAX_RUNS
from jaxplore.core.settings import Settings
from jaxplore.training.agent import Method
from jaxplore_envs import adapt
from jaxplore_envs.core.checks import InputError, as_count, check_name, check_range
from jaxplore_envs.world.sizes import SIZES

_LARGEST_SEED = 2**31 - 1
_MAX_ENVS = 10_000
_AS_TEXT = re.compile(r"None|\((\d+,( \d+,?)*)?\)")


def _as_list(what: str, values: Any) -> list[Any]:
    values = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    if not values:
        raise InputError(f"{what} is empty")
    return values


def _check_distinct(what: str, values: Iterable[Any], advice: str = "") -> None:
    [(value, count)] = Counter(values).most_common(1)
    if count > 1:
        raise InputError(f"{what} {value!r} is given twice{advice}")


def read_numbers(what: str, values: Any, low: float = -np.inf, high: float = np.inf) -> list[float]:
    values = _as_list(f"the list of values for {what}", values)
    for value in values:
        check_range(what, value, low, high)
    numbers = [float(value) for value in values]
    _check_distinct(what, numbers)
    return numbers


def read_seeds(seeds: Any, what: str = "seeds", first: int = 0) -> list[int]:
    """A count means the seeds from `first` up."""
    if not isinstance(seeds, Iterable) or isinstance(seeds, str):
        check_range(what, as_count(what, seeds), 1, MAX_RUNS)
        return list(range(first, first + int(seeds)))
    chosen = [as_count("a seed", seed, least=0) for seed in _as_list(what, seeds)]
    check_range("a seed", max(chosen), 0, _LARGEST_SEED)
    _check_distinct("seed", chosen)
    return chosen


def read_methods(methods: Any) -> dict[str, Method]:
    items = _as_list("methods", methods.values() if isinstance(methods, Mapping) else methods)
    labels = list(map(str, methods) if isinstance(methods, Mapping) else map(default_label, items))
    _check_distinct("method", labels, ": drop one, or tell them apart with {label: method}")
    return dict(zip(labels, map(as_method, items), strict=True))


def shown_options(source: Any, params: Any) -> dict[str, Any]:
    """An env's options that are not at their defaults."""
    env = adapt(source)
    options = {name: value for name, value in env.changed_options.items() if name != "label"}
    return options | ({} if (layout := env.chosen_layout(params)) is None else {"layout_seed": layout})


def _read_options(options: Mapping[str, Any] | None, named: dict[str, Any]) -> dict[str, list[Any]]:
    """The values of each env option."""
    if not isinstance(options or {}, Mapping):
        raise InputError(f"options must be a dict such as {{'lives': [1, 3]}}, not {options!r}")
    given = {name: values for name, values in named.items() if values is not None}
    for name in options or {}:
        if name == "strength" or name in given:
            raise InputError("sweep the strength with strengths" if name == "strength" else f"{name} is given twice")
    axes = {
        str(name): _as_list(f"the list of values for {name}", x) for name, x in (given | {**(options or {})}).items()
    }
    for name, values in axes.items():
        _check_distinct(name, map(str, values))
    for size in axes.get("size", ()):
        check_name("size", size, SIZES)
    return axes


def points(axes: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))


def _listed(options: dict[str, Any]) -> str:
    return f" ({', '.join(f'{name}={value}' for name, value in options.items())})" if options else ""


def read_envs(envs: Any, options: Mapping[str, Any] | None = None, **named: Any) -> dict[str, tuple[Any, Any]]:
    """Each env at every combination of the options that it has. One that no env has is refused."""
    from jaxplore_envs import lookup  # it starts JAX's backend

    axes = _read_options(options, named)
    is_pair = isinstance(envs, tuple) and len(envs) == 2 and hasattr(envs[0], "step")
    items = _as_list("envs", envs.values() if isinstance(envs, Mapping) else [envs] if is_pair else envs)
    items = [os.fspath(env) if isinstance(env, os.PathLike) else env for env in items]
    for env in items:
        if not (isinstance(env, str) or (isinstance(env, tuple | list) and len(env) == 2 and hasattr(env[0], "step"))):
            raise InputError(
                f"an environment is an id, a map file or an (env, params) pair, not a {type(env).__name__}"
            )
    if (count := len(items) * math.prod(map(len, axes.values()))) > _MAX_ENVS:
        raise InputError(f"the envs and their options have {count:,} combinations; the limit is {_MAX_ENVS:,}")
    known = [lookup.options_of(env) if isinstance(env, str) else [*adapt(env[0]).options] for env in items]
    # Every env must take these, since a table of symbols beside pixels under one heading would mislead.
    for_all = {"observation", *lookup.OPTIONS_OF_ANY_ENV, *set(axes).difference(*known)}

    found = []
    for given, env, own in zip(envs if isinstance(envs, Mapping) else [None] * len(items), items, known, strict=True):
        taken = {name: values for name, values in axes.items() if name in own or name in for_all}
        for point in points(taken):
            built = lookup.find(env, **point) if isinstance(env, str) else lookup.with_options(*env, **point)
            if isinstance(envs, Mapping):
                label = str(given) + _listed({name: x for name, x in point.items() if len(taken[name]) > 1})
            else:
                label = (env if isinstance(env, str) else adapt(built[0]).name) + _listed(shown_options(*built))
            found.append((label, built))
    _check_distinct("env", [label for label, _ in found], ": drop one, or tell them apart with {label: env}")
    return dict(found)


def _settings_of(settings: Settings, prefix: str = "") -> dict[str, Any]:
    """Every field by its path, but for those that hold other settings."""
    found: dict[str, Any] = {}
    for name, value in vars(settings).items():
        found |= _settings_of(value, f"{prefix}{name}.") if isinstance(value, Settings) else {prefix + name: value}
    return {path: value for path, value in found.items() if path != "bonus"}


def paths_of(name: str, method: Method) -> list[str]:
    """The settings that a name in the grid sets: the one at that path, or else all in the bonus that end so."""
    paths, ending = _settings_of(method), "." + name.removeprefix("bonus.")
    return [name] if name in paths else [path for path in paths if path.startswith("bonus.") and path.endswith(ending)]


def _as_label(name: str, value: Any) -> Any:
    """A value of a static setting, as JSON keeps it. Widths and None become text."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, tuple | list):
        return repr(tuple(as_count(f"each width of {name}", width) for width in value))
    if value is None:
        return repr(value)
    if not isinstance(value, str | int | float):
        raise InputError(f"the grid takes numbers, words, flags and widths, not a {type(value).__name__} for {name}")
    return int(value) if isinstance(value, float) and value.is_integer() else value


def with_grid_point(method: Method, point: Mapping[str, Any]) -> Method:
    """`point` has the labels of `read_grid`. They are set together, since one may be valid only with another."""
    current, changes = _settings_of(method), {}
    for name, label in point.items():
        for path in paths_of(name, method):
            value = ast.literal_eval(label) if isinstance(label, str) and _AS_TEXT.fullmatch(label) else label
            value = (value,) if isinstance(current[path], tuple) and isinstance(value, int) else value
            if isinstance(current[path], bool) and not isinstance(value, bool):
                raise InputError(f"{name} must be true or false, not {value!r}")
            changes[path] = value
    return method.replace_paths(changes)


def read_grid(grid: Mapping[str, Any], methods: Collection[Method]) -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping):
        raise InputError(f"grid must be a dict such as {{'learning_rate': [1e-3, 3e-3]}}, not {grid!r}")
    axes: dict[str, list[Any]] = {}
    for name, values in grid.items():
        if name in ("weight", "bonus.weight"):
            raise InputError("sweep the bonus's weight with weights, not in the grid")
        if not any(paths_of(str(name), method) for method in methods):
            paths = {path for method in methods for path in _settings_of(method)}
            check_name("setting", name, sorted(paths | {path.rpartition(".")[2] for path in paths}))
        if any(path in method.float_paths() for method in methods for path in paths_of(name, method)):
            axes[name] = read_numbers(name, values)
        else:
            axes[name] = [_as_label(name, value) for value in _as_list(f"the list of values for {name}", values)]
            _check_distinct(name, axes[name])
    return axes
