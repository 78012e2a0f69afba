"""Every file of a report, by name."""

import io
from collections.abc import Iterator, Mapping

import pandas as pd
from matplotlib.figure import Figure

from jaxplore.analysis.comparisons import outcomes
from jaxplore.analysis.known import AmongKnown
from jaxplore.analysis.matrix import Matrix
from jaxplore.report import page, style, tables
from jaxplore.report.catalogue import Figures, charts_of
from jaxplore.report.evidence import Records

_DPI, _MOST_PIXELS = 160, 30_000_000
_METHODS_FOR_AN_OVERVIEW = 8


@style.plain_text
def drawn(figure: Figure, kind: str) -> bytes:
    file, dpi = io.BytesIO(), min(_DPI, (_MOST_PIXELS / figure.get_size_inches().prod()) ** 0.5)
    figure.savefig(file, format=kind, dpi=dpi, metadata={"CreationDate": None} if kind == "pdf" else None)
    return file.getvalue()


def make(
    matrix: Matrix, records: Records, rows: Mapping[str, pd.DataFrame], methods: str, known: AmongKnown
) -> Iterator[tuple[str, bytes]]:
    """`rows` are tables by the names of their CSV files, and `methods` is the paragraph."""
    yield from ((f"{name}.csv", tables.as_csv(table).encode()) for name, table in rows.items() if len(table))
    yield "methods.md", f"{tables.as_markdown_text(methods)}\n".encode()
    summary = outcomes(matrix)
    texts = {"matrix": tables.matrix_table(matrix)}
    texts |= {name: tables.outcome_table(summary, name.replace("-", "_")) for name in ("return", "steps-to-solve")}
    if len(rows.get("interactions", ())):
        texts["interactions"] = tables.interaction_table(rows["interactions"])
    for name, table in texts.items():
        yield f"tables/{name}.md", tables.as_markdown(table).encode()
        yield f"tables/{name}.tex", tables.as_latex(table).encode()

    figures = Figures(matrix, records)
    yield "matrix.png", drawn(figure := figures.matrix(), "png")
    yield "figures/matrix.pdf", drawn(figure, "pdf")
    if len(matrix.methods) >= _METHODS_FOR_AN_OVERVIEW:
        figure = figures.overview()
        yield from ((f"figures/overview.{kind}", drawn(figure, kind)) for kind in ("png", "pdf"))
    shown = []
    for chart in charts_of(figures, matrix):
        yield f"figures/{chart.name}.png", (png := drawn(chart.figure, "png"))
        yield f"figures/{chart.name}.pdf", drawn(chart.figure, "pdf")
        shown.append((chart, png))
    yield "report.html", page.render(matrix, records, shown, texts, methods, known).encode()
