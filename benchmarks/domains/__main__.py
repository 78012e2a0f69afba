"""The tables of `docs/domains.md`. Needs `pip install ".[atari,vizdoom,minihack,mjx]"`.

    python benchmarks/domains speed arm

Settings were chosen on seeds from 16 up. The searches take seed 1, since they were also studied on seed 0.
The other runs take the seeds from 0. Stopped runs resume in `runs/domains`.
"""

import argparse
from pathlib import Path

import pandas as pd

from adapter_speed import speed
from comparisons import COMPARISONS
from searches import SEARCHES

OUT = Path(__file__).parents[1] / "results" / "domains"
TABLES = {"speed": speed} | SEARCHES | COMPARISONS

parser = argparse.ArgumentParser(
    prog="python benchmarks/domains", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
)
parser.add_argument("names", nargs="+", choices=TABLES)
for name in parser.parse_args().names:
    OUT.mkdir(exist_ok=True)
    table = pd.DataFrame(TABLES[name](OUT / name))
    table.to_csv(OUT / f"{name}.csv", index=False, float_format="%.4g")
    print(f"\n{name}\n\n{table.to_markdown(index=False, floatfmt='.3g')}", flush=True)
