"""What a label stands for, as plain data, so that stale runs are never taken for fresh ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import jax
import jax.extend
import numpy as np

from jaxplore.agents.registry import STORED_NAMES
from jaxplore.bonuses.bonus import IntrinsicReward
from jaxplore.bonuses.runner import BonusRunner
from jaxplore.core.settings import Settings
from jaxplore.core.task import Task
from jaxplore.core.transition import Transition
from jaxplore.nn.actions import Discrete
from jaxplore.sweep.choices import shown_options
from jaxplore.sweep.plan import Program, Run
from jaxplore.sweep.store.code import Code, code_of, is_ours
from jaxplore.sweep.store.digests import digest, plain
from jaxplore.training.agent import Method, bind, checked_update
from jaxplore_envs import AdaptedEnv, InputError, adapt
from jaxplore_envs.core import platform, spaces, wrapping
from jaxplore_envs.core.trees import leaves_by_path, strongly_typed

YOURS = " (yours)"
_ONLY_NAMES = ("option.text", "option.label")  # a map is compared by its tiles
_MOST_CHANGES_SHOWN = 3
_REFERENCE = Task((3, 3, 2), np.dtype("uint8"), (11, 8), Discrete(4), horizon=64, has_state_id=True)


@dataclass(kw_only=True)
class Identity:
    settings: dict[str, Any]
    traces: dict[str, str]  # digests of programs with a user's code in them, by where and by which JAX they were traced
    code: Code | None = None  # format 1 has none
    options: dict[str, Any] = field(default_factory=dict)  # of an env: those that `runs` shows


def describe(settings: Settings, prefix: str = "") -> dict[str, Any]:
    """Every field by its path, and each class by its stored name."""
    kind = type(settings)
    found = {f"{prefix}class": STORED_NAMES.get(kind, kind.__name__ + YOURS)}
    for name, value in vars(settings).items():
        found |= describe(value, f"{prefix}{name}.") if isinstance(value, Settings) else {prefix + name: plain(value)}
    return found


def describe_env(source: Any, params: Any) -> dict[str, Any]:
    env = adapt(source)
    named = {f"option.{name}": value for name, value in env.options.items()} | leaves_by_path({"params": params})
    # The sweep sets these for each run. The family only names the env for a notebook's pictures.
    varied = ["strength"] * env.has_dial(params) + ["layout_seed", "family"] * env.has_layouts(params)
    kept = {
        name: plain(value)
        for name, value in named.items()
        if name.partition(".")[2] not in varied and not ("family" in varied and name.endswith(".inner.family"))
    }
    return {"id": getattr(source, "id", None) or env.name, "built_in": env.is_built_in} | kept


def _context(place: str) -> str:
    return f"jax {jax.__version__}, {place}"


def _callbacks(jaxpr: Any) -> Iterator[Any]:
    """A program's text only numbers the Python functions whose results it uses."""
    for equation in jaxpr.eqns:
        if "callback" in equation.params and equation.outvars:
            yield equation.params["callback"]
        for inner in jax.extend.core.jaxprs_in_params(equation.params):
            yield from _callbacks(inner)


def _trace(function: Callable[..., Any], *arguments: Any) -> str:
    """Always of the program for a CPU, so that it is the same on every machine."""
    with platform.forced(platform.CPU):
        traced = jax.jit(function).trace(*arguments)
        text = traced.lower(lowering_platforms=("cpu",)).as_text()
    return digest(text, *(code_of([callback]).yours for callback in _callbacks(traced.jaxpr.jaxpr)))


def _reference_trace(bonus: IntrinsicReward) -> dict[str, str]:
    """On one fixed task, so that sweeps of other envs can be compared too."""

    def pay(bonus: IntrinsicReward, rollout: Transition) -> Any:
        runner = BonusRunner(bonus, _REFERENCE, minibatches=1)
        state, payment = runner.pay(runner.init(jax.random.key(0), 2), rollout)
        return state, payment, runner.veto(state, rollout.obs[0], rollout.action[0])

    step = _REFERENCE.blank_transition().replace(state_id=np.int32(0), next_state_id=np.int32(0))
    rollout = jax.tree.map(lambda leaf: jax.ShapeDtypeStruct((32, 2, *leaf.shape), leaf.dtype), step)
    try:
        return {_context("reference"): _trace(pay, jax.tree.map(np.float32, bonus), rollout)}
    except InputError:
        return {}  # it is written for another kind of task


def program_trace(program: Program, run: Run) -> str:
    def whole_run(method: Method, params: Any, seed: Any) -> Any:
        agent, keys = bind(method, program.env, params, program.task), jax.random.split(jax.random.key(seed), 4)
        state, metrics = checked_update(agent, strongly_typed(agent.init(keys[0])))
        acted = agent.act(agent.weights(state), keys[1], agent.env.reset(keys[2], params)[0], None)
        return state, metrics, acted, agent.record(state), agent.evaluate(state, keys[3], 2)

    return _trace(whole_run, *run.leaves)


def of_method(method: Method, trials: dict[str, tuple[Program, Run]]) -> Identity:
    """`trials` has a run of it for each env, by a digest of that env. Tracing is slow, so ours alone is not traced."""
    functions = [value for part in method.nested() for value in vars(part).values() if callable(value)]
    roots = [*map(type, method.nested()), *functions, bind, checked_update]
    traces, by_program = {}, dict[Program, str]()
    if functions or not all(is_ours(type(part).__module__) for part in method.nested()):
        for place, (program, run) in trials.items():
            if program not in by_program:
                by_program[program] = program_trace(program, run)
            traces[_context(place)] = by_program[program]
        if bonus := getattr(method, "bonus", None):
            traces |= _reference_trace(bonus)
    return Identity(settings=describe(method), traces=traces, code=code_of(roots))


def _env_trace(env: AdaptedEnv, params: Any) -> str:
    def all_that_it_does(key: jax.Array) -> Any:
        action = spaces.random_action(spaces.concrete_space(env.source, params, "action"), key)
        state = env.reset(key, params)[1]
        granted = [getattr(env, name)(state, params) for name, need in asked.items() if env.grants(need, params)]
        return state, env.step(key, state, action, params), env.open_cells(params), granted

    asked = {"state_id": "state_id", "goal_state": "goal_state", "restore": "restore", "reset_to": "restore"}
    return _trace(all_that_it_does, jax.random.key(0))


def _parts(source: Any) -> list[Any]:
    """Its wrappers, and what our adapters and added features are made of."""
    layers = wrapping.layers(source)
    held = vars(layers[-1]) if is_ours(type(layers[-1]).__module__) else {}
    if feature := held.get("feature"):
        return [*layers, feature, *vars(feature).values(), *_parts(held["beneath"].source)]
    return [*layers, *(wrapping.layers(held["inner"]) if "inner" in held else ())]


def of_env(source: Any, params: Any, steps: int) -> Identity:
    env, flat = adapt(source, flat=False), adapt(source)
    traces = {} if env.is_only_an_engine else {_context("step"): _env_trace(env, params)}
    declared = {
        "observation_space": digest(plain(flat.observation_spec(params))),
        "action_space": digest(plain(flat.action_spec(params))),
        "horizon": plain(env.horizon(params)),
        "needs_memory": env.needs_memory,
        "step_budget": env.step_budget,
        "has_costly_levels": env.has_costly_levels,
        "has_unit_rewards": env.has_unit_rewards,
        "layout_seed": env.chosen_layout(params),
    }
    return Identity(
        settings=describe_env(source, params) | declared | {"steps": steps},
        traces=traces,
        code=code_of([type(layer) if is_ours(type(layer).__module__) else layer for layer in _parts(source)]),
        options={name: plain(value) for name, value in shown_options(source, params).items() if name != "strength"},
    )


def _as_trained(value: Any) -> Any:
    return float(np.float32(value)) if isinstance(value, float) else value


def setting_changes(stored: dict[str, Any], present: dict[str, Any]) -> list[str]:
    """A setting that only one release has is no change."""
    return [
        f"{name} was {_short(before)} and is {_short(present.get(name, 'gone'))}"
        for name, before in stored.items()
        if _as_trained(present.get(name, "gone")) != _as_trained(before)
        and name not in _ONLY_NAMES
        and (name in present or "params." in name)
    ]


def changes(stored: Identity, present: Identity) -> str:
    """In words, or empty."""
    # In format 1, each seed has its own layout.
    if found := setting_changes({"layout_seed": None} | stored.settings, present.settings):
        return "; ".join(found[:_MOST_CHANGES_SHOWN]) + ("; and more" if len(found) > _MOST_CHANGES_SHOWN else "")
    shared = stored.traces.keys() & present.traces.keys()
    if any(stored.traces[place] != present.traces[place] for place in shared):
        return "its code was edited"
    # A whole program's trace sees through helpers and ignores what does not run, so the code decides only without one.
    if shared - {_context("reference")}:
        return ""
    assert present.code
    return _code_changes(stored.code, present.code, is_fixed_by_id=present.settings.get("built_in", False))


def _code_changes(stored: Code | None, present: Code, is_fixed_by_id: bool) -> str:
    """No release changes what an id does."""
    if stored is None:
        is_unchanged = is_fixed_by_id and not present.yours
        return "" if is_unchanged else "release 0.3.0 or an earlier one made them, and its code behaved otherwise"
    same_python = stored.python == present.python
    if stored.yours != present.yours:
        return "its code was edited" + ("" if same_python else f", or cannot be compared with Python {stored.python}'s")
    if stored.ours == present.ours if same_python else stored.our_files == present.our_files:
        return ""
    if stored.release != present.release:
        return "" if is_fixed_by_id else f"its code is not that of release {stored.release}"
    return "its code was edited"


def _short(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 40 else f"{text[:37]}..."
