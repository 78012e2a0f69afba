"""Checks of user input, each failing with one line that names the cause."""

import difflib
import numbers
from collections.abc import Collection
from typing import Any

import jax
import numpy as np

from jaxplore_envs.core.errors import InputError


def check_name(what: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not known, and offer the nearest ones."""
    if isinstance(name, str) and name in known:
        return
    by_lower_case = {option.lower(): option for option in known}
    near = difflib.get_close_matches(str(name).lower(), by_lower_case, n=3, cutoff=0.5)
    hint = f"choose from {', '.join(known)}" if known else "there is none"
    if near:
        hint = f"did you mean {' or '.join(by_lower_case[match] for match in near)}?"
    raise InputError(f"unknown {what} {name!r}: {hint}")


def as_count(what: str, value: Any, least: int = 1) -> int:
    """Read a whole number, also when it is written as `2e6`."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_number or not float(value).is_integer() or value < least:
        raise InputError(f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_range(what: str, value: Any, low: float, high: float = np.inf) -> None:
    """Refuse a number, or an array of them, outside [low, high]. Traced values cannot be seen, and pass."""
    if isinstance(value, jax.core.Tracer):
        return
    values = np.asarray(value)
    if values.dtype.kind not in "iuf" or not np.all(np.isfinite(values) & (low <= values) & (values <= high)):
        allowed = f"of at least {low:g}" if np.isinf(high) else f"in [{low:g}, {high:g}]"
        raise InputError(f"{what} must be a number {allowed}, not {value!r}")
