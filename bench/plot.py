"""Plots what `./dev bench --save ROWS.json` wrote. Needs matplotlib.

python3 bench/plot.py ROWS.json docs/performance.png
"""

import json
import sys
from pathlib import Path

from matplotlib.figure import Figure

LIBRARIES = ["xla_like", "Open MPI", "MPICH", "Gloo"]


def size_label(size: int) -> str:
    shift, unit = next(pair for pair in ((20, "M"), (10, "K"), (0, "")) if size >> pair[0])
    return f"{size >> shift}{unit}"


def main() -> None:
    saved = json.loads(Path(sys.argv[1]).read_text())
    rows = [row for row in saved["rows"] if row["bytes"] > 0]
    ops = list(dict.fromkeys(row["op"] for row in rows))
    figure = Figure(figsize=(3.2 * len(ops), 3.6), layout="constrained")
    panels = figure.subplots(1, len(ops), sharey=True, squeeze=False)[0]
    for op, panel in zip(ops, panels, strict=True):
        cells = [row for row in rows if row["op"] == op]
        for library in LIBRARIES:
            points = [(row["bytes"], row[library]) for row in cells if library in row]
            if points:
                panel.loglog(*zip(*points, strict=True), marker="o", markersize=4, label=library)
        sizes = [row["bytes"] for row in cells]
        panel.set_xticks(sizes, map(size_label, sizes), fontsize=8)
        panel.minorticks_off()
        panel.set(title=op, xlabel="bytes")
        panel.grid(alpha=0.3)
    panels[0].set_ylabel("microseconds (lower is better)")
    panels[0].legend()
    figure.suptitle(saved["setup"])
    figure.savefig(sys.argv[2], dpi=90)


if __name__ == "__main__":
    main()
