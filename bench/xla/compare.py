"""Times xla_like beside XLA:CPU on the same HLO, with 2 ranks, and checks its results."""

import argparse
import contextlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from operations import OPERATIONS
from program import FORMS
from workloads import APPLICATIONS, COLLECTIVES, WORKLOADS
from xla_peer import KINDS, Peer

BINARY = Path(__file__).resolve().parents[2] / "bazel-bin/xla_like/xla_like"
MICROSECONDS_PER_TURN = 100_000
# A way of running XLA that is this much slower than the best gets no further turns.
HOPELESS_RATIO = 2.5
HEADER = (
    "| Program | xla_like, µs | XLA, µs | XLA's best | Speed-up | xla_like, KiB | XLA, KiB |\n"
    "|---|--:|--:|---|--:|--:|--:|"
)


@dataclass(frozen=True)
class Row:
    name: str
    our_us: float
    xla_us: float
    xla_kind: str
    speed_up: float
    our_bytes: int
    xla_bytes: int

    def __str__(self) -> str:
        return (
            f"| {self.name:26} | {self.our_us:9,.1f} | {self.xla_us:9,.1f} | {self.xla_kind:7} "
            f"| {self.speed_up:6.2f} | {self.our_bytes / 1024:9,.1f} "
            f"| {self.xla_bytes / 1024:9,.1f} |"
        )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/xla/run compare", description=__doc__, epilog="Programs: " + " ".join(WORKLOADS)
    )
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--form", choices=FORMS, default=FORMS[0], help="which HLO xla_like runs")
    parser.add_argument("--backend", default="shm", help="xla_like's backend")
    parser.add_argument("--xla", choices=("all", "threads"), default="all", help="XLA's modes")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side gets")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep the case folders there")
    parser.add_argument("--binary", type=Path, default=BINARY)
    return parser.parse_args()


def xla_like(options: argparse.Namespace, *arguments: object) -> Any:
    command = [options.binary, *map(str, arguments), "--backend", options.backend, "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"xla_like {arguments[0]} failed: {done.stdout}")
    return json.loads(done.stdout)


def repeats_for(microseconds: float) -> int:
    return max(3, int(MICROSECONDS_PER_TURN / microseconds))


def measure(options: argparse.Namespace, peers: dict[str, Peer], name: str, folder: Path) -> Row:
    xla_bytes = min(peer.call("load", name)[0] for peer in peers.values())
    peers["threads"].call("write_case", options.form, folder)
    xla_like(options, "test", folder)
    trial = {kind: peer.median_us(1) for kind, peer in peers.items()}
    best = min(trial.values())
    theirs: dict[str, list[float]] = {k: [] for k in peers if trial[k] < HOPELESS_RATIO * best}
    ours = []
    run = ("run", folder / "module.hlo", "--inputs", folder, "--num_repeats", repeats_for(best))
    for _ in range(options.rounds):
        report = xla_like(options, *run)
        ours.append(report["median_us"])
        for kind, times in theirs.items():
            times.append(peers[kind].median_us(repeats_for(trial[kind])))
    kind = min(theirs, key=lambda k: statistics.median(theirs[k]))
    return Row(
        name,
        statistics.median(ours),
        statistics.median(theirs[kind]),
        kind,
        statistics.median(xla / our for xla, our in zip(theirs[kind], ours, strict=True)),
        report["memory"]["peak_bytes"],
        xla_bytes,
    )


def print_summary(title: str, rows: list[Row]) -> None:
    if not rows:
        return
    worst = min(rows, key=lambda row: row.speed_up)
    print(
        f"{title}: {statistics.geometric_mean(row.speed_up for row in rows):.2f}x in geometric "
        f"mean; lowest {worst.speed_up:.2f}x ({worst.name}); more memory than XLA in "
        f"{sum(row.our_bytes > row.xla_bytes for row in rows)} of {len(rows)}"
    )


def main() -> None:
    options = parse_arguments()
    names = [name for name in WORKLOADS if re.search(options.filter, name)]
    if not names:
        sys.exit(f"no program matches '{options.filter}'; --help lists them")
    if not options.binary.exists():
        sys.exit(f"{options.binary} does not exist; run ./dev build")
    rows = []
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kinds = KINDS if options.xla == "all" else KINDS[:1]
        peers = {kind: stack.enter_context(contextlib.closing(Peer(kind))) for kind in kinds}
        print(HEADER)
        for name in names:
            folder = options.save / name if options.save else scratch / "case"
            rows.append(measure(options, peers, name, folder))
            print(rows[-1], flush=True)
    print()
    print_summary("Collective loops", [row for row in rows if row.name in COLLECTIVES])
    print_summary("Applications", [row for row in rows if row.name in APPLICATIONS])
    print_summary("Operations", [row for row in rows if row.name in OPERATIONS])


if __name__ == "__main__":
    main()
