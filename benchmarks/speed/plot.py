"""Throughput against the numbers of envs and seeds, and against the horizon."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter


def plot_scaling(table: pd.DataFrame, file: Path) -> None:
    figure = Figure(figsize=(10, 3.4), layout="constrained")
    panels = figure.subplot_mosaic([["envs", "seeds", "horizon"]], sharey=True)
    colours = {series: f"C{number}" for number, series in enumerate(table["series"].unique())}
    for (axis, series), rows in table[table["axis"].isin(panels)].groupby(["axis", "series"], sort=False):
        axes = panels[axis]
        axes.loglog(rows["size"], rows["steps/s"], "o-", label=series, color=colours[series])
        axes.set_xticks(rows["size"], [f"{size:,}" for size in rows["size"]])
        axes.set_xlabel(axis)
        axes.xaxis.minorticks_off()
        axes.yaxis.set(
            major_formatter=EngFormatter(sep=""), major_locator=LogLocator(subs=(1, 3)), minor_formatter=NullFormatter()
        )
        axes.legend(fontsize=8, frameon=False)
        axes.grid(axis="y", alpha=0.3)
    panels["envs"].set_ylabel("steps a second")
    figure.savefig(file, dpi=120)
