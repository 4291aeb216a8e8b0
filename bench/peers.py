"""Installs, builds and starts the libraries that are timed."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
XLA_LIKE = ROOT / "bazel-bin/xla_like/xla_like"
GLOO_DRIVER = ROOT / "bazel-bin/bench/gloo_driver"
MPI_PACKAGES = {"Open MPI": "openmpi=5", "MPICH": "mpich=5"}

# These keep the peers' temporary buffers from going back to the kernel after every call.
PEER_ENVIRONMENT = os.environ | {
    "MALLOC_MMAP_THRESHOLD_": str(1 << 30),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}

# Open MPI's settings that beat its defaults somewhere over TCP: no rendezvous for what fits a
# socket's buffer, and algorithms with fewer rounds or copies than those that it chooses.
EAGER = {"btl_tcp_eager_limit": 1 << 21, "btl_tcp_max_send_size": 1 << 21}
ALGORITHMS = {
    "coll_tuned_use_dynamic_rules": 1,
    "coll_tuned_allreduce_algorithm": "recursive_doubling",
    "coll_tuned_reduce_scatter_block_algorithm": "recursive_halving",
}
OPEN_MPI_TCP_SETTINGS: list[Mapping[str, object]] = [EAGER, EAGER | ALGORITHMS]


@dataclass(frozen=True)
class Workload:
    ranks: int
    ops: list[str]
    sizes: list[int]
    milliseconds: int
    read_output: bool

    def cells(self) -> list[tuple[str, int]]:
        return [(op, size) for op in self.ops for size in ([0] if op == "barrier" else self.sizes)]

    def driver_arguments(self, cells: list[tuple[str, int]]) -> list[str]:
        words = [str(word) for cell in cells for word in cell]
        return [str(self.milliseconds), str(int(self.read_output)), *words]


# Microseconds by operation and size.
Times = dict[tuple[str, int], float]


def output_of(command: list[str], environment: dict[str, str] | None = None) -> str:
    return subprocess.run(
        command, env=environment, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def outnumber_cores(ranks: int) -> bool:
    return ranks > len(os.sched_getaffinity(0))


def round_trip_ns() -> float:
    """How far apart two cores are now. A virtual machine's may be moved at any time."""
    return float(output_of([str(ROOT / "bazel-bin/bench/limits"), "--round_trip"]).split()[-2])


def steady_round(
    timers: dict[str, Callable[[Workload], Times]], workload: Workload
) -> tuple[dict[str, Times], float]:
    """Times each library once, starting over if the cores moved apart or together meanwhile."""
    for _ in range(10):
        times, distances = {}, [round_trip_ns()]
        for name, timer in timers.items():
            times[name] = timer(workload)
            distances.append(round_trip_ns())
        if max(distances) < 2.5 * min(distances):
            return times, median(distances)
    sys.exit("The distance between the cores keeps changing; the machine is too busy to time.")


def right_times(name: str, cells: list[tuple[str, int]], rows: list[dict[str, float]]) -> Times:
    """A time counts only if the result was right."""
    times = {}
    for cell, row in zip(cells, rows, strict=True):
        if row["wrong"] == 0:
            times[cell] = row["median_us"]
        else:
            print(f"{name} gave wrong results for {cell}; not counted", file=sys.stderr)
    return times


def json_lines(text: str) -> list[dict[str, float]]:
    return [json.loads(line) for line in text.splitlines()]


@dataclass(frozen=True)
class Host:
    address: str = "127.0.0.1"
    entry: tuple[str, ...] = ()  # What runs a command there.


def first_output_of(commands: list[list[str]], environment: dict[str, str] | None = None) -> str:
    """Runs the commands side by side."""
    processes = [
        subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)
        for command in commands
    ]
    outputs = [process.communicate()[0] for process in processes]
    if any(process.returncode != 0 for process in processes):
        sys.exit(f"This failed: {' '.join(commands[0])}")
    return outputs[0]


def time_ours(workload: Workload, flags: list[str], hosts: list[Host] | None = None) -> Times:
    """`hosts` has one for each rank. Without it, the command starts its own ranks."""
    command = [str(XLA_LIKE), "bench", "--json", f"--ranks={workload.ranks}", *flags]
    command += ["--op", ",".join(workload.ops), "--bytes", ",".join(map(str, workload.sizes))]
    command += [f"--milliseconds={workload.milliseconds}"]
    command += ["--read_output"] if workload.read_output else []
    commands = [command]
    if hosts:
        command += [f"--num_nodes={len(hosts)}", f"--address={hosts[0].address}:7000"]
        commands = [[*host.entry, *command, f"--task_id={i}"] for i, host in enumerate(hosts)]
    return right_times("xla_like", workload.cells(), json.loads(first_output_of(commands)))


def time_gloo(workload: Workload, hosts: list[Host] | None = None) -> Times:
    times: Times = {}
    # Its reduce-scatter shrinks the socket buffers for good, so each cell gets new connections.
    for cell in workload.cells():
        if cell[0] not in ("all-reduce", "all-gather", "reduce-scatter", "all-to-all"):
            continue
        with tempfile.TemporaryDirectory() as store:
            commands = [
                [*host.entry, str(GLOO_DRIVER), str(rank), str(workload.ranks), host.address, store]
                + workload.driver_arguments([cell])
                for rank, host in enumerate(hosts or [Host()] * workload.ranks)
            ]
            output = first_output_of(commands, PEER_ENVIRONMENT)
        times |= right_times("Gloo", [cell], json_lines(output))
    return times


class Mpi:
    """One MPI from conda-forge, with the driver built against it."""

    def __init__(self, name: str, cache: Path, over_tcp: bool = False) -> None:
        self.name = name
        self.over_tcp = over_tcp
        self.prefix = cache / MPI_PACKAGES[name].replace("=", "-")
        self.driver = self.prefix / "xla_like_driver"
        if not (self.prefix / "bin/mpirun").exists():
            self.install()
        sources = [ROOT / "bench/mpi_driver.cc", ROOT / "xla_like/cli/bench_method.cc"]
        headers = [ROOT / "bench/driver.h", ROOT / "xla_like/cli/bench_method.h"]
        newest = max(file.stat().st_mtime for file in sources + headers)
        if not self.driver.exists() or self.driver.stat().st_mtime < newest:
            libraries = self.prefix / "lib"
            command = ["g++", "-std=c++20", "-O2", f"-I{ROOT}", f"-isystem{self.prefix}/include"]
            command += [*map(str, sources), f"-L{libraries}", f"-Wl,-rpath,{libraries}", "-lmpi"]
            subprocess.run([*command, "-o", self.driver], check=True)

    def install(self) -> None:
        if shutil.which("micromamba") is None:
            sys.exit(f"Installing {self.name} 5 needs micromamba; or pass --peers gloo.")
        command = ["micromamba", "create", "-qy", "-p", str(self.prefix), "-c", "conda-forge"]
        subprocess.run([*command, MPI_PACKAGES[self.name]], check=True, stdout=sys.stderr)

    def launchers(self, ranks: int, tuned: bool = True) -> list[list[str]]:
        """The settings that win somewhere. In shared memory, those are single and double copy."""
        crowded = outnumber_cores(ranks)
        command = [str(self.prefix / "bin/mpirun"), "-n", str(ranks)]
        if self.name == "MPICH":
            command += [] if crowded else ["-bind-to", "core"]
            command += [
                "-genv",
                "FI_PROVIDER",
                "tcp",
                "-genv",
                "FI_TCP_IFACE",
                "lo",
                "-genv",
                "UCX_TLS",
                "self,sm",
            ]
            return [[*command, "-genv", "MPIR_CVAR_CH4_CMA_ENABLE", cma] for cma in "01"]
        transports = "self,tcp" if self.over_tcp else "self,sm"
        command += ["--mca", "pml", "ob1", "--mca", "btl", transports]
        command += ["--oversubscribe", "--mca", "mpi_yield_when_idle", "1"] if crowded else []
        bindings = ["none", "core:overload-allowed"] if crowded else ["core"]
        settings: list[Mapping[str, object]] = [{"smsc": "cma"}, {"smsc": "^cma"}]
        if self.over_tcp:
            command += ["--mca", "btl_tcp_if_include", "lo"]
            settings = OPEN_MPI_TCP_SETTINGS if tuned else [{}]
        return [
            [*command, "--bind-to", binding]
            + [word for key, value in setting.items() for word in ("--mca", key, str(value))]
            for binding in bindings
            for setting in settings
        ]

    def time(self, workload: Workload, tuned: bool = True) -> Times:
        """The best of the settings, for each cell."""
        best: Times = {}
        cells = workload.cells()
        for launcher in self.launchers(workload.ranks, tuned):
            command = [*launcher, str(self.driver), *workload.driver_arguments(cells)]
            rows = json_lines(output_of(command, PEER_ENVIRONMENT))
            for cell, us in right_times(self.name, cells, rows).items():
                best[cell] = min(us, best.get(cell, us))
        return best

    def seconds_to_first_all_reduce(self, ranks: int) -> float:
        start = time.monotonic()
        command = [*self.launchers(ranks)[0], str(self.driver)]
        return float(output_of(command, PEER_ENVIRONMENT)) - start
