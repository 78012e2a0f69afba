"""The commands that train, check and report."""

from collections.abc import Callable, Sequence
from typing import Any

from jaxplore.agents.ppo.method import PPO
from jaxplore.agents.registry import as_method
from jaxplore.checking.agent import check_agent
from jaxplore.checking.bonus import check_bonus
from jaxplore.cli import hosts
from jaxplore.sweep import api
from jaxplore.sweep.results import load
from jaxplore.sweep.run.devices import leads
from jaxplore_envs import InputError


def _by_name(flag: str, pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"{flag} names a setting twice: list its values once, as NAME=V,V")
    return dict(pairs)


def check(name: str, **options: Any) -> None:
    method = as_method(name)
    if getattr(method, "bonus", None):
        check_bonus(method, **options)
        print(f"{name} passes: it traces, keeps its shapes, stays finite, and its memory leaks nowhere")
    if type(method) is not PPO or not method.bonus:
        check_agent(method, **options)
        print(f"{name} passes as an agent: it is pure, counts its steps, stays finite, and acts within the env's space")


def _train(train: Callable[..., Any], pod: bool = False, **options: Any) -> None:
    options |= {name: _by_name(f"--{name}", options[name]) for name in ("grid", "options") if name in options}
    if not options.keys() & {"out", "dry_run"}:
        raise InputError("--out is required, unless this is a --dry-run")
    cluster = {name: options.pop(name) for name in ("coordinator", "hosts", "host") if name in options}
    if pod or cluster:
        hosts.join(**cluster)
    results = train(**options)
    if "dry_run" not in options and leads():
        print(f"Wrote report.html, verdicts.csv, runs.csv, and the figures and tables to {results.folder}")


def sweep(**options: Any) -> None:
    _train(api.sweep, **options)


def diagnose(**options: Any) -> None:
    _train(api.diagnose, **options)


def report(folder: str) -> None:
    results = load(folder)
    sentences = [results.summary(), results.among_known()] * (results.runs["method"].nunique() == 1)
    print(*filter(None, [results.table(), *sentences]), f"Wrote {results.report()}", sep="\n\n")


def restore(folder: str, **options: Any) -> None:
    print(api.restore(folder, **options).table())
