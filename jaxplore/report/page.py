"""The report as one page, with its pictures inside it and no script."""

import base64
import io
from typing import Any

import jinja2
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from matplotlib.ticker import EngFormatter
from PIL import Image

from jaxplore.analysis.known import AmongKnown
from jaxplore.analysis.matrix import Matrix
from jaxplore.analysis.sentences import sentence
from jaxplore.analysis.variants import at_the_edge
from jaxplore.report import style
from jaxplore.report.catalogue import Chart
from jaxplore.report.evidence import Map, Plot, Records, gather

_MOST_METHODS_UNFOLDED = 3


def _data_url(data: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"


def _png(image: np.ndarray) -> str:
    Image.fromarray(image).save(file := io.BytesIO(), "png")
    return _data_url(file.getvalue(), "png")


def _gradient(one: Map) -> str:
    return ", ".join(to_hex(colour) for colour in one.colours(np.linspace(0, 1, 9)))


def _sketch(plot: Plot, peers: list[Plot]) -> dict[str, Any]:
    """Its lines in a box of 100 by 100, on the scale of all its peers. Matplotlib would take minutes for hundreds."""
    xs, ys = (np.concatenate([getattr(x, axis) for peer in peers for x in peer.series]).astype(float) for axis in "xy")
    low, high = min(ys.min(), 0), max(ys.max(), 0) or 1
    lines = []
    for series in plot.series:
        # A lone point is drawn as a line of no length, with round ends.
        x, y = (np.repeat(values, 1 + (len(values) == 1)) for values in (series.x, series.y))
        points = zip(100 * x / xs.max(), 100 * (high - y) / (high - low), strict=True)
        lines.append((series, " ".join(f"{x:.3g},{y:.0f}" for x, y in points)))
    return {
        "lines": lines,
        "low": f"{low:.2g}",
        "high": f"{high:.2g}",
        "end": EngFormatter(sep="")(float(f"{xs.max():.3g}")),
    }


def render(
    matrix: Matrix,
    records: Records,
    charts: list[tuple[Chart, bytes]],
    tables: dict[str, pd.DataFrame],
    methods: str,
    known: AmongKnown,
) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxplore.report", "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"data_url": _data_url, "png": _png, "gradient": _gradient, "sketch": _sketch}
    templates.globals["style"] = style
    return templates.get_template("page.html").render(
        matrix=matrix,
        sentences={(name, env): sentence(matrix.labels[name], env, x) for (name, env), x in matrix.entries.items()},
        evidence=gather(matrix.entries, records),
        unfolded=len(matrix.methods) <= _MOST_METHODS_UNFOLDED,
        charts=charts,
        tables=tables,
        edges=at_the_edge(matrix.all_rows),
        methods=methods,
        known=known,
    )
