"""Settings as pytrees: floats are leaves that a sweep can vmap over, and sizes are static."""

import dataclasses
from typing import Any, Self, dataclass_transform

import jax

from jaxplore_envs.core.checks import as_count, check_name, check_range
from jaxplore_envs.core.trees import leaves_by_path


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Settings:
    """A subclass is a frozen dataclass and a pytree.

    A field is a leaf if it is annotated `float` or holds other settings. Any other is static.
    """

    def __init_subclass__(cls) -> None:
        # `weight = 1` or `decay = 0.9` is meant as a field, though it lacks an annotation.
        inherited: dict[str, Any] = (
            {field.name: field.type for field in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}
        )
        restated = {name: kind for name, kind in inherited.items() if name in vars(cls)}
        floats = {name: float for name, value in vars(cls).items() if isinstance(value, float)}
        cls.__annotations__ = floats | restated | cls.__annotations__
        dataclasses.dataclass(cls, frozen=True, kw_only=True)
        jax.tree_util.register_pytree_with_keys(cls, _flatten, lambda names, leaves: _unflatten(cls, names, leaves))

    def _given(self, *names: str) -> list[str]:
        """These fields, but for those that are left at a default of None, which something else will fill in."""
        return [x for x in names if getattr(self, x) is not None or getattr(type(self), x, ...) is not None]

    def read_sizes(self, *names: str) -> None:
        """For `__post_init__`: check that fields hold positive whole numbers, or sequences of them."""
        for name in self._given(*names):
            value = getattr(self, name)
            if isinstance(value, tuple | list):
                vars(self)[name] = tuple(as_count(f"each width of {name}", width) for width in value)
            else:
                vars(self)[name] = as_count(name, value)

    def check_shares(self, *names: str) -> None:
        for name in self._given(*names):
            check_range(name, getattr(self, name), 0, 1)

    def check_not_negative(self, *names: str) -> None:
        for name in self._given(*names):
            check_range(name, getattr(self, name), 0)

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        for name in changes:
            check_name(f"setting of {type(self).__name__}", name, vars(self))
        return type(self)(**vars(self) | changes)

    def with_defaults(self, **defaults: Any) -> Self:
        """Fill in the settings that are None."""
        return self.replace(**{name: value for name, value in defaults.items() if getattr(self, name) is None})

    def floats(self) -> dict[str, Any]:
        """Every leaf by its path, such as `bonus.weight`."""
        return leaves_by_path(self)

    def float_paths(self) -> set[str]:
        """Those of `floats`, and of the ones that are left at None."""
        return set(leaves_by_path(jax.tree.map(lambda _: 0, self, is_leaf=lambda leaf: leaf is None)))

    def nested(self) -> list["Settings"]:
        """These settings and all within them."""
        inner = (value for value in vars(self).values() if isinstance(value, Settings))
        return [self, *(settings for value in inner for settings in value.nested())]

    def replace_at(self, path: str, value: Any) -> Self:
        return self.replace_paths({path: value})

    def replace_paths(self, changes: dict[str, Any]) -> Self:
        own = {path: value for path, value in changes.items() if "." not in path}
        for name in {path.partition(".")[0] for path in changes if "." in path}:
            inner = {path.partition(".")[2]: x for path, x in changes.items() if path.startswith(f"{name}.")}
            own[name] = getattr(self, name).replace_paths(inner)
        return self.replace(**own) if own else self


def _flatten(settings: Any) -> tuple[list[Any], Any]:
    children, static = [], []
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if field.type in (float, "float") or isinstance(value, Settings):
            children.append((jax.tree_util.GetAttrKey(field.name), value))
        else:
            static.append((field.name, tuple(value) if isinstance(value, list) else value))
    return children, (tuple(key.name for key, _ in children), tuple(static))


def _unflatten(cls: type, structure: Any, leaves: Any) -> Any:
    # JAX rebuilds trees around placeholders, which must not meet the checks in `__post_init__`.
    names, static = structure
    settings: Any = object.__new__(cls)
    vars(settings).update(static, **dict(zip(names, leaves, strict=True)))
    return settings
