"""What a method was when its rows of the matrix were made, so that stale rows are noticed."""

from typing import Any

import jax

import jaxplore as jx
from jaxplore.agents.registry import as_method
from jaxplore.sweep.plan import Plan
from jaxplore.sweep.store import identity

# A feed-forward policy beside a distractor, and a recurrent one.
_TRACED_ENVS = ("NoisyTV-v1", "Subtasks-v1")


def code_stamp(name: str) -> dict[str, Any]:
    """It is quick, and changes with any edit of the code that the method can reach."""
    found = identity.of_method(as_method(name), {})
    return {"settings": identity.digest(found.settings), "code": found.code.ours, "python": found.code.python}


def program_stamp(name: str) -> dict[str, Any]:
    """It takes seconds, and outlasts an edit that leaves the compiled programs as they were."""
    try:
        programs = Plan({env: jx.make(env) for env in _TRACED_ENVS}, {name: as_method(name)}, None, None).samples()
    except jx.Unsupported:
        programs = []
    traces = (identity.program_trace(program, program.runs[0]) for program in programs)
    numbers = (identity.describe(program.runs[0].method) for program in programs)
    return {"programs": identity.digest(*traces, *numbers), "jax": jax.__version__}
