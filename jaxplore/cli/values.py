"""The values of options, as they are typed."""

import re
from typing import Any

from jaxplore.core.index import MAX_RUNS


def number(text: str) -> int | float:
    """`2e6` and `2_000_000` alike."""
    value = float(text)
    return int(value) if value.is_integer() else value


def value_of(text: str) -> Any:
    words = {"true": True, "false": False, "none": None}
    try:
        return words[text.lower()] if text.lower() in words else number(text)
    except ValueError:
        return text


def option(text: str) -> tuple[str, list[Any]]:
    """`NAME=V,V,...`, where each is a number, true, false, none, a word, or widths such as `64x64`."""
    name, values = text.split("=")
    typed = [value.strip() for value in values.split(",")]
    return name.strip(), [
        tuple(map(int, x.split("x"))) if re.fullmatch(r"\d+(x\d+)+", x) else value_of(x) for x in typed
    ]


def seeds(text: str) -> Any:
    """A count, `auto`, or named seeds such as `3,5,10-17`. A comma makes one number a name: `42,`."""
    if text.strip() == "auto":
        return "auto"
    if "," not in text and not re.search(r"\d\s*-", text):
        return number(text)
    spans = [[int(end) for end in part.split("-")] for part in text.split(",") if part.strip()]
    if any(len(span) > 2 or not 0 <= span[-1] - span[0] < MAX_RUNS for span in spans):
        raise ValueError(text)
    return [seed for span in spans for seed in range(span[0], span[-1] + 1)]
