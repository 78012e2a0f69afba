"""Read the command line, and turn bad input into one line."""

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from pkgutil import resolve_name
from typing import Any, NoReturn

from jaxplore.cli.values import number, option, seeds, value_of
from jaxplore.core.index import DEFAULT_METHODS
from jaxplore.sweep.store.folder import StorageError
from jaxplore_envs import InputError
from jaxplore_envs.index import DISTRACTOR_NAMES

_INTERRUPTED, _PIPE_CLOSED = 130, 141


class _Once(argparse.Action):
    """A second value would drop the first without a word."""

    def __call__(self, parser: Any, namespace: Any, values: Any, option: str | None = None) -> None:
        if getattr(namespace, self.dest, values) != values:
            parser.error(f"{option} is given twice")
        setattr(namespace, self.dest, values)


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Abbreviated, `--seed 42` would ask for 42 seeds.
        super().__init__(allow_abbrev=False, **options)
        self.register("action", None, _Once)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"jaxplore: error: {message}\n")


def _parser() -> _Parser:
    parser = _Parser(prog="jaxplore", description="Which features of an environment break an exploration method?")
    parser.add_argument("--version", action="version", version=f"jaxplore {version('jaxplore')}")
    commands = parser.add_subparsers(required=True)

    def command(name: str, run: str, summary: str) -> Any:
        """`run` is imported only when it is called. Options that are left out take the defaults of that function."""
        subparser = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
        subparser.set_defaults(run=f"jaxplore.cli.{run}")
        return subparser.add_argument

    def env_options(add: Any, several: bool = False) -> None:
        add = partial(add, nargs="+", action="extend") if several else add
        add("--size", help="small (default), medium or large")
        add("--observation", help="symbolic (default) or pixels")
        add(
            "--distractor",
            type=value_of,
            metavar="NAME",
            help=f"put one on the env: {', '.join(DISTRACTOR_NAMES)}",
        )
        add("--sticky-probability", type=float, metavar="P", help="how often an action repeats")

    def training_options(add: Any, seeds_default: str, weights_default: str) -> None:
        several = partial(add, nargs="+", action="extend")
        envs = "our ids, gymnax's, map files or file.py:Class, each with any +feature (default: the nine features)"
        several("--envs", metavar="ID", help=envs)
        env_options(add, several=True)
        several("--options", type=option, metavar="NAME=V,V", help="any others, such as lives=1,3")
        named = "a count, or named seeds such as 3,5,10-17"
        add(
            "--seeds",
            type=seeds,
            metavar="N",
            help=f"{named}, or auto to add them until sure (default: {seeds_default})",
        )
        add("--max-seeds", type=number, metavar="N", help="where auto stops (default: 64)")
        add("--tune-seeds", type=seeds, metavar="N", help=f"{named}, which only choose a weight and a grid point")
        add("--steps", type=number, metavar="N", help="for each run, such as 2e6 (default: the size's budget)")
        several(
            "--weights", type=float, metavar="W", help=f"multiples of a bonus's own weight (default: {weights_default})"
        )
        several(
            "--grid", type=option, metavar="NAME=V,V", help="values for any other settings, such as trunk=64,128x64"
        )
        add("--out", metavar="DIR", help="a folder or gs:// path; a stored sweep is resumed and added to")
        add("--replace", action="store_true", help="set aside the stored runs of an env or a method that has changed")
        add("--dry-run", action="store_true", help="only print the runs, programs, memory and time that it would take")
        add("--checkpoint-seconds", type=float, metavar="S", help="between saves of the runs under way (default: 120)")
        add("--batch-size", type=number, metavar="N", help="the most runs to train together")
        add(
            "--memory-gb",
            type=float,
            metavar="GB",
            help="what batches may take on each accelerator, or in all on a CPU",
        )
        add("--shard", help="runs (default) or envs: what is spread over the devices")
        add("--pod", action="store_true", help="join the other hosts, which run this same command")
        add("--coordinator", metavar="ADDRESS:PORT", help="of the first host, where JAX cannot find the pod by itself")
        add("--hosts", type=number, metavar="N", help="the number of hosts, with --coordinator")
        add("--host", type=number, metavar="I", help="the number of this host, from 0, with --coordinator")

    add = command("diagnose", "commands:diagnose", "say which features break a method, and why")
    add("method", nargs="+", metavar="NAME", help="a method's name or file.py:Class")
    add("--all-features", action="store_true", help="run a feature even where its control is not solved")
    training_options(add, "auto", "0.3 1 3")

    add = command("sweep", "commands:sweep", "train methods on environments, and show which features break which")
    several = partial(add, nargs="+", action="extend")
    several("--methods", metavar="NAME", help=f"names or file.py:Class (default: {' '.join(DEFAULT_METHODS)})")
    several("--strengths", type=float, metavar="X", help="from 0, the control, to 1 (default: 0 1)")
    training_options(add, "8", "1")

    add = command("report", "commands:report", "print a stored sweep, and write its report")
    add("folder", metavar="DIR")

    add = command("restore", "commands:restore", "bring back the runs that --replace set aside")
    add("folder", metavar="DIR")
    add("--env", metavar="LABEL", help="the env that was replaced")
    add("--method", metavar="LABEL", help="or the method")
    add("--revision", type=number, metavar="N", help="which of its earlier forms (default: the last to be set aside)")

    add = command(
        "check", "commands:check", "try a bonus or an agent for wrong shapes, NaNs and code that does not trace"
    )
    add("name", metavar="file.py:Class")
    add("--env", metavar="ID", help="where to try it (default: StickyActions-v1)")
    env_options(add)

    command("list", "listing:list_all", "name every environment and method")

    add = command("show", "showing:show", "draw an environment, and print what search proves about it")
    add("name", metavar="ID", help="an id or a map file")
    env_options(add)
    add("--strength", type=float, metavar="X", help="from 0, the control, to 1 (default)")
    add("--layout-seed", type=number, metavar="N", help="which layout (default: 0)")
    add("--png", metavar="FILE", help="save the picture")
    add("--gif", metavar="FILE", help="save the shortest solution")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    parser = _parser()
    try:
        try:
            options = vars(parser.parse_args(arguments))
            resolve_name(options.pop("run"))(**options)
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except (InputError, StorageError) as error:
        parser.error(str(error))
    except KeyboardInterrupt:
        print("jaxplore: interrupted. The same command goes on from here.", file=sys.stderr)
        sys.exit(_INTERRUPTED)
