"""Times our collectives beside the peers', alternating them. Start it with `./dev bench`."""

import argparse
import functools
import json
import time
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean, median

from peers import (
    MPI_PACKAGES,
    ROOT,
    XLA_LIKE,
    Mpi,
    Times,
    Workload,
    outnumber_cores,
    output_of,
    steady_round,
    time_gloo,
    time_ours,
)

PEER_NAMES = {"openmpi": "Open MPI", "mpich": "MPICH", "gloo": "Gloo"}
UNTUNED = "untuned"  # Open MPI over TCP at its defaults.
Row = dict[str, str | float]


def words(text: str) -> list[str]:
    return text.split(",")


def sizes(text: str) -> list[int]:
    shifts = {"K": 10, "M": 20, "G": 30}
    return [int(word.rstrip("KMG")) << shifts.get(word[-1], 0) for word in words(text)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./dev bench",
        description=__doc__,
    )
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--op", type=words, default="all-reduce,all-gather,reduce-scatter,all-to-all"
    )
    parser.add_argument("--bytes", type=sizes, default="64,4K,64K,1M,16M,64M")
    parser.add_argument("--ranks", type=int, help="default: 2, and 4 for --startup")
    parser.add_argument(
        "--peers", type=words, help=f"of {','.join(PEER_NAMES)}; default: all that apply"
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--milliseconds", type=int, default=30, help="for each cell of a round")
    parser.add_argument("--read_output", action="store_true", help="within the timed call")
    parser.add_argument(
        "--startup", action="store_true", help="time to the first all-reduce instead"
    )
    parser.add_argument("--save", type=Path, help="also write the rows to this JSON file")
    parser.add_argument(
        "--backend", default="shm", help="ours; with tcp or gloo, Open MPI uses TCP too"
    )
    parser.add_argument("--buffers", choices=["library", "plain"], default="library", help="ours")
    arguments = parser.parse_args()
    arguments.over_tcp = arguments.backend in ("tcp", "gloo")
    known = ["openmpi", "gloo"] if arguments.over_tcp else list(PEER_NAMES)
    arguments.peers = arguments.peers or known
    if unknown := set(arguments.peers) - set(known):
        parser.error(f"unknown peers {sorted(unknown)}; those of {arguments.backend} are {known}")
    return arguments


def compare_startup(mpis: list[Mpi], ranks: int, rounds: int) -> None:
    def ours(ranks: int) -> float:
        start = time.monotonic()
        module = ROOT / "examples/all_reduce.hlo"
        output_of([str(XLA_LIKE), "run", str(module), "--backend=shm", f"--num_replicas={ranks}"])
        return time.monotonic() - start

    timers = {"xla_like": ours} | {mpi.name: mpi.seconds_to_first_all_reduce for mpi in mpis}
    samples = [{name: timer(ranks) for name, timer in timers.items()} for _ in range(rounds)]
    print(f"Start to the first all-reduce on {ranks} ranks; ours also counts the exit.")
    for name in timers:
        share = median(sample["xla_like"] / sample[name] for sample in samples)
        milliseconds = 1e3 * median(sample[name] for sample in samples)
        print(f"{name:10} {milliseconds:8.1f} ms   ours is {share:.0%} of it")


def summarise(cell: tuple[str, int], rounds: list[dict[str, Times]]) -> Row:
    """Medians of times and ratios. Gloo stalls for whole scheduler ticks, so it gets its best."""
    row: Row = {"op": cell[0], "bytes": cell[1]}
    times = {name: [r[name][cell] for r in rounds if cell in r[name]] for name in rounds[0]}
    for name, values in times.items():
        if values:
            row[name] = min(values) if name == "Gloo" else median(values)
    for column, peers in {"vs MPI": [*MPI_PACKAGES, UNTUNED], f"vs {UNTUNED}": [UNTUNED]}.items():
        ratios = [
            min(theirs) / r["xla_like"][cell]
            for r in rounds
            if (theirs := [r[name][cell] for name in peers if cell in r.get(name, {})])
        ]
        if ratios:
            row[column] = median(ratios)
    if "Gloo" in row:
        row["vs Gloo"] = min(times["Gloo"]) / median(times["xla_like"])
    return row


def print_table(rows: list[Row]) -> None:
    names = ["xla_like", *PEER_NAMES.values(), UNTUNED, "vs MPI", f"vs {UNTUNED}", "vs Gloo"]
    columns = [name for name in names if any(name in row for row in rows)]
    print(f"{'op (microseconds)':18}{'bytes':>10}" + "".join(f"{name:>11}" for name in columns))
    for row in rows:
        values = [f"{row[name]:11.2f}" if name in row else f"{'-':>11}" for name in columns]
        print(f"{row['op']:18}{row['bytes']:10}" + "".join(values))
    for name in (name for name in columns if name.startswith("vs")):
        ratios: dict[str, list[float]] = {}
        for row in (row for row in rows if name in row):
            ratios.setdefault(str(row["op"]), []).append(float(row[name]))
        every = [ratio for values in ratios.values() for ratio in values]
        by_op = ", ".join(f"{op} {geometric_mean(values):.2f}" for op, values in ratios.items())
        print(f"{name}: {geometric_mean(every):.2f}x, worst {min(every):.2f}x ({by_op})")


def main() -> None:
    arguments = parse_arguments()
    mpis = [
        Mpi(PEER_NAMES[peer], arguments.cache, arguments.over_tcp)
        for peer in arguments.peers
        if peer != "gloo"
    ]
    if arguments.startup:
        compare_startup(mpis, arguments.ranks or 4, arguments.rounds)
        return
    workload = Workload(
        arguments.ranks or 2,
        arguments.op,
        arguments.bytes,
        arguments.milliseconds,
        arguments.read_output,
    )
    if outnumber_cores(workload.ranks) and "mpich" in arguments.peers:
        print(
            "Leaving out MPICH: with more ranks than cores it spins, and takes milliseconds a call."
        )
        mpis = [mpi for mpi in mpis if mpi.name != "MPICH"]
    flags = [f"--backend={arguments.backend}", f"--buffers={arguments.buffers}"]
    timers: dict[str, Callable[[Workload], Times]] = {
        "xla_like": functools.partial(time_ours, flags=flags)
    }
    timers |= {mpi.name: mpi.time for mpi in mpis}
    if arguments.over_tcp and mpis:
        timers[UNTUNED] = functools.partial(mpis[0].time, tuned=False)
    rounds, distances = zip(
        *(steady_round(timers, workload) for _ in range(arguments.rounds)), strict=True
    )
    if "gloo" in arguments.peers:
        for times in rounds:
            times["Gloo"] = time_gloo(workload)
    rows = [summarise(cell, list(rounds)) for cell in workload.cells()]
    setup = f"{workload.ranks} ranks, f32, ours on {arguments.backend}, {arguments.buffers} buffers"
    setup += ", output read" if workload.read_output else ""
    print(f"{setup}; cache-line round trips of {[round(ns) for ns in distances]} ns")
    print_table(rows)
    if arguments.save:
        arguments.save.write_text(json.dumps({"setup": setup, "rows": rows}, indent=1))


if __name__ == "__main__":
    main()
