"""Times `xla_like fft` beside FFTW-MPI and XLA:CPU on two ranks, alternating them."""

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean, median

from fftw_peer import FftwMpi
from peers import PEER_ENVIRONMENT, output_of
from transforms import SETS, Transform

PHASES = ["plan", "check", "time"]
HEADINGS = ["Transform", "Error", "Planning ms", "Peak MiB", "ms", "FFTW-MPI", "XLA:CPU"]


def parse_arguments() -> argparse.Namespace:
    def words(text: str) -> list[str]:
        return text.split(",")

    def transforms(name: str) -> list[Transform]:
        return [Transform(member) for member in SETS.get(name, name.split(","))]

    parser = argparse.ArgumentParser(prog="./dev bench fft", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "sets",
        nargs="*",
        type=transforms,
        default=[transforms(name) for name in SETS],
        help=f"each one of {', '.join(SETS)}, or a list such as 640x480+real+double,4096x64+tcp",
    )
    parser.add_argument("--peers", type=words, default="fftw", help="fftw, xla, both or none")
    parser.add_argument("--phases", type=words, default=PHASES, help=",".join(PHASES))
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    if set(arguments.peers) - {"fftw", "xla", "none"} or set(arguments.phases) - set(PHASES):
        parser.error("unknown peer or phase")
    return arguments


def time_xla(transform: Transform) -> float:
    command = [sys.executable, "-B", str(Path(__file__).with_name("xla_slab.py")), transform.name]
    return float(output_of(command, PEER_ENVIRONMENT | {"MALLOC_ARENA_MAX": "1"}))


def checked_error(transform: Transform) -> str:
    error = transform.error()
    if not error < transform.error_bound:
        sys.exit(f"xla_like has an error of {error} on {transform.name}")
    return f"{error:.1e}"


def time_rounds(
    transform: Transform, rounds: int, fftw: FftwMpi | None, with_xla: bool
) -> tuple[list[str], float | None]:
    """The cells from `Planning ms` on, and how many times faster than FFTW-MPI we are."""
    is_slab = "+" not in transform.name and len(transform.lengths) > 1
    timers = [fftw.time if fftw else None, time_xla if with_xla and is_slab else None]
    ours = []
    theirs: list[list[float]] = [[] for _ in timers]
    for _ in range(rounds):
        ours.append(transform.time())
        for timer, times in zip(timers, theirs, strict=True):
            times += [timer(transform)] if timer else []
    cells = [
        f"{max(run['planning_us'] for run in ours) / 1e3:.0f}",
        f"{max(run['peak_memory_bytes'] for run in ours) / 2**20:.0f}",
        f"{median(run['median_us'] for run in ours) / 1e3:.3g}",
    ]
    ratios = [
        median(us / run["median_us"] for us, run in zip(times, ours, strict=True))
        if times
        else None
        for times in theirs
    ]
    for times, ratio in zip(theirs, ratios, strict=True):
        cells.append(f"{median(times) / 1e3:.3g} ({ratio:.2f}x)" if ratio else "")
    return cells, ratios[0]


def print_row(cells: list[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def main() -> None:
    arguments = parse_arguments()
    fftw = FftwMpi(arguments.cache) if "fftw" in arguments.peers else None
    for transforms in arguments.sets:
        if fftw and "plan" in arguments.phases:
            for transform in transforms:
                fftw.plan(transform)
        print_row(HEADINGS)
        print_row(["---"] + ["--:"] * (len(HEADINGS) - 1))
        ratios = []
        for transform in transforms:
            cells = [checked_error(transform) if "check" in arguments.phases else ""]
            if "time" in arguments.phases:
                times, ratio = time_rounds(
                    transform, arguments.rounds, fftw, "xla" in arguments.peers
                )
                cells += times
                ratios += [ratio] if ratio else []
            print_row([transform.name, *cells])
        print(f"\nGeometric mean over FFTW-MPI: {geometric_mean(ratios):.2f}x\n" if ratios else "")


if __name__ == "__main__":
    main()
