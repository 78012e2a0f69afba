"""Packages that only some environments need."""

from importlib import import_module
from types import ModuleType

from jaxplore_envs.core.errors import InputError


def import_extra(module: str, extra: str, needed_by: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        package, command = str(error.name).partition(".")[0], f"pip install '.[{extra}]'"
        raise InputError(f"{needed_by} needs {package}: in jaxplore's clone, run {command}") from error
