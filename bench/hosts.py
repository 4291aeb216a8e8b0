"""Times our collectives across hosts, which are network namespaces on this machine."""

import argparse
import contextlib
import os
import secrets
import subprocess
import sys
from collections.abc import Iterator
from statistics import median

from compare import print_table, sizes, summarise, words
from peers import ROOT, Host, Times, Workload, time_gloo, time_ours

WITH_HOSTS = ROOT / "bazel-bin/tests/hosts/with_hosts"
SHARES = ["direct", "ring", "halving-doubling", "torus"]
TREES = ["star", "chain", "binomial-tree", "mesh"]
ALGORITHMS = {
    "all-reduce": ["exchange", "recursive-doubling", *SHARES, *TREES],
    "all-gather": SHARES,
    "reduce-scatter": SHARES,
    "all-to-all": ["pairwise", "bruck"],
    "broadcast": ["direct", *TREES],
    "reduce": ["direct", *TREES],
}
NESTINGS = ["shards", "leaders"]
CHOSEN = "chosen"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench hosts", description=__doc__)
    parser.add_argument(
        "beside",
        choices=["gloo", "algorithms"],
        help="Gloo's own collectives, or each algorithm that could have been chosen",
    )
    parser.add_argument("--hosts", type=sizes, default="2", help="how many; may be a list")
    parser.add_argument("--ranks_per_host", type=int, default=2)
    parser.add_argument("--delay", default="0", help="of the links, one way, such as 1ms")
    parser.add_argument(
        "--op", type=words, default="all-reduce,all-gather,reduce-scatter,all-to-all"
    )
    parser.add_argument("--bytes", type=sizes, default="64,4K,64K,1M,16M,64M")
    parser.add_argument("--algorithms", type=words, help="default: all that have the operation")
    parser.add_argument("--backend", default="auto", help="ours")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--milliseconds", type=int, default=30, help="for each cell of a round")
    return parser.parse_args()


@contextlib.contextmanager
def created_hosts(count: int, delay: str) -> Iterator[list[Host]]:
    """The hosts last until the shell's input is closed."""
    command = [str(WITH_HOSTS), "--hosts", str(count), "--delay", delay]
    command += ["sh", "-c", 'echo "$XLA_LIKE_HOSTS"; cat']
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as keeper:
        paths = keeper.stdout.readline().split() if keeper.stdout else []
        if not paths:
            sys.exit("The hosts could not be created.")
        yield [Host(f"10.77.0.{i + 1}", ("nsenter", f"--net={p}")) for i, p in enumerate(paths)]


def compare_with_gloo(arguments: argparse.Namespace, hosts: list[Host]) -> None:
    workload = Workload(len(hosts), arguments.op, arguments.bytes, arguments.milliseconds, False)
    rounds = [
        {
            "xla_like": time_ours(workload, [f"--backend={arguments.backend}"], hosts),
            "Gloo": time_gloo(workload, hosts),
        }
        for _ in range(arguments.rounds)
    ]
    print_table([summarise(cell, rounds) for cell in workload.cells()])


def compare_algorithms(arguments: argparse.Namespace, hosts: list[Host], op: str) -> None:
    workload = Workload(len(hosts), [op], arguments.bytes, arguments.milliseconds, False)
    nests = arguments.ranks_per_host > 1 and op != "all-to-all"
    forced = arguments.algorithms or ALGORITHMS[op] + (NESTINGS if nests else [])
    rounds: dict[str, list[Times]] = {name: [] for name in [CHOSEN, *forced]}
    for _ in range(arguments.rounds):
        for name, times in rounds.items():
            flags = [] if name == CHOSEN else [f"--algorithm={name}"]
            times.append(time_ours(workload, [f"--backend={arguments.backend}", *flags], hosts))
    print(f"{op + ' (us)':20}" + "".join(f"{name[:9]:>10}" for name in rounds) + "  chosen/best")
    for cell in workload.cells():
        us = {name: median(times[cell] for times in every) for name, every in rounds.items()}
        ratio = us[CHOSEN] / min(us[name] for name in forced)
        print(f"{cell[1]:20}" + "".join(f"{time:10.0f}" for time in us.values()) + f"{ratio:13.2f}")


def main() -> None:
    arguments = parse_arguments()
    os.environ["XLA_LIKE_TOKEN"] = secrets.token_hex()
    for count in arguments.hosts:
        print(f"{count} hosts of {arguments.ranks_per_host}, f32, a delay of {arguments.delay}")
        with created_hosts(count, arguments.delay) as hosts:
            host_of_rank = [host for host in hosts for _ in range(arguments.ranks_per_host)]
            if arguments.beside == "gloo":
                compare_with_gloo(arguments, host_of_rank)
                continue
            for op in arguments.op:
                compare_algorithms(arguments, host_of_rank, op)


if __name__ == "__main__":
    main()
