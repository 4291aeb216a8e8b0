"""Times each feature through the command and the C++ API, at three sizes, beside its peer."""

import argparse
import ctypes
import random
import re
import tempfile
from dataclasses import astuple
from pathlib import Path

import array_rows
import collective_rows
import jax
import module_rows
import rank_rows
from feature import RANKS, Feature, Seconds, Setting

FEATURES = (
    array_rows.FEATURES + module_rows.FEATURES + rank_rows.FEATURES + collective_rows.FEATURES
)
HEADER = "| Feature | Sizes | Command | API | Peer |\n|---|---|---|---|---|"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench features",
        description=__doc__,
        epilog="Rows: " + "; ".join(feature.name for feature in FEATURES),
    )
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the rows")
    parser.add_argument("--seed", type=int, help="of the programs and data; default: a new one")
    parser.add_argument("--rounds", type=int, default=2, help="each figure is the best of these")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.features = [each for each in FEATURES if re.search(arguments.filter, each.name)]
    if not arguments.features:
        parser.error(f"no row matches '{arguments.filter}'; --help lists them")
    return arguments


def milliseconds(seconds: float | None) -> str:
    return (
        "-" if seconds is None else f"{float(f'{seconds * 1e3:.3g}'):,.6f}".rstrip("0").rstrip(".")
    )


def cell(times: list[float | None]) -> str:
    if not any(times):
        return ""
    _, large, larger = times
    growth = f" ({larger / large:.1f}x)" if large and larger else ""
    return " / ".join(map(milliseconds, times)) + growth


def best(rounds: list[Seconds]) -> Seconds:
    columns = zip(*map(astuple, rounds), strict=True)
    return Seconds(*(min(filter(None, column), default=None) for column in columns))


def row(feature: Feature, settings: list[Setting]) -> str:
    measured = [best([feature.measure(each, size) for each in settings]) for size in feature.sizes]
    cells = (
        feature.name,
        " / ".join(f"{size:,}" for size in feature.sizes) + " " + feature.unit,
        cell([seconds.command for seconds in measured]),
        cell([seconds.api for seconds in measured]),
        f"{feature.peer} {cell([seconds.peer for seconds in measured])}".strip(),
    )
    return "| " + " | ".join(cells) + " |"


def keep_freed_memory_mapped() -> None:
    """Spares XLA and NumPy, which run in this process, the page faults of each call."""
    trim_threshold, mmap_max, arena_max = -1, -4, -8
    for parameter, value in ((trim_threshold, 2**31 - 1), (mmap_max, 0), (arena_max, 1)):
        ctypes.CDLL(None).mallopt(parameter, value)


def main() -> None:
    arguments = parse_arguments()
    keep_freed_memory_mapped()
    jax.config.update("jax_num_cpu_devices", RANKS)
    seed = random.randrange(10**6) if arguments.seed is None else arguments.seed
    names = tuple(feature.name for feature in arguments.features)
    print(f"Milliseconds, with the growth from the second size to the third. Seed {seed}.\n")
    print(HEADER, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        settings = [
            Setting(Path(folder), arguments.cache, seed, turn, names)
            for turn in range(arguments.rounds)
        ]
        for feature in arguments.features:
            print(row(feature, settings), flush=True)


if __name__ == "__main__":
    main()
