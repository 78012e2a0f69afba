"""`jaxplore show`."""

from pathlib import Path
from typing import Any

import jax
import numpy as np
from rich.console import Console
from rich.style import Style
from rich.text import Text

import jaxplore_envs as jxe
from jaxplore_envs.core import wrapping
from jaxplore_envs.drawing.pictures import as_png, save_gif
from jaxplore_envs.lookup import find
from jaxplore_envs.proofs import showing


def _sketch(env: Any, params: Any, state: Any) -> Text:
    """Two characters for each cell, in its colour where the terminal has colours."""
    cells, image = env.engine.sketch(state, params), np.asarray(env.render(state, params))
    colours = image.reshape(len(cells), -1, len(cells[0]), len(image) // len(cells), 3).mean(axis=(1, 3)).astype(int)
    text = Text()
    for row, row_colours in zip(cells, colours, strict=True):
        for character, colour in zip(row, row_colours, strict=True):
            ink = "grey23" if character == "#" else "black" if colour.mean() > 110 else "white"
            text.append(
                character + " #"[character == "#"], Style(color=ink, bgcolor="#{:02x}{:02x}{:02x}".format(*colour))
            )
        text.append("\n")
    return text


def _create(path: str) -> Any:
    try:
        return Path(path).expanduser().open("xb")
    except OSError as error:
        raise jxe.InputError(f"cannot create {path}: {error.strerror}") from error


def show(name: str, png: str | None = None, gif: str | None = None, **options: Any) -> None:
    env, params = find(name, **options)
    for path in filter(None, (png, gif)):
        if Path(path).expanduser().exists():
            raise jxe.InputError(f"{path} exists: choose another name")
    if not wrapping.declares(env, "certify"):
        if gif:
            raise jxe.InputError(f"{name} is not a grid, so no solution of it is known: --png saves its start")
        if png:
            picture = jxe.adapt(env).painter(params)(env.reset(jax.random.key(0), params)[1])
            with _create(png) as file:
                file.write(as_png(picture))
        print("\n".join(showing.describe(env)))
        return
    env = getattr(env, "on_the_grid", env)
    certificate = jxe.certify(env, params)
    states = showing.play(env, params, certificate.solution or ())
    print(env.name, *showing.describe(env), sep="\n", end="\n\n")
    Console(soft_wrap=True).print(_sketch(env, params, states[0]))
    for fact, value in (showing.facts(certificate, params) | certificate.proof).items():
        print(f"{fact.replace('_', ' ')}: {showing.figure(value)}")
    if png:
        with _create(png) as file:
            file.write(as_png(showing.frame(env, params, states[0])))
    if gif:
        with _create(gif) as file:
            save_gif([showing.frame(env, params, state) for state in states], file)
