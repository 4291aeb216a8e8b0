"""Each collective on each kind of link, beside MPI."""

import functools
from collections.abc import Callable

import numpy as np
from case_folder import Array, Case
from feature import RANKS, Feature, Seconds, Setting, check_command_results, reported_seconds
from peers import MPI_PACKAGES, Mpi, Times, Workload, steady_round, time_ours

SIZES = (152, 1_481_480, 14_814_800)
OPS = [
    "all-reduce",
    "all-gather",
    "reduce-scatter",
    "all-to-all",
    "broadcast",
    "reduce",
    "permute",
    "ragged-all-to-all",
    "send-recv",
]
# The backend and the buffers.
LINKS = {"shm": ("shm", "library"), "shm, plain": ("shm", "plain"), "tcp": ("tcp", "library")}
SUM = "sum { a = f32[] parameter(0) b = f32[] parameter(1) ROOT c = f32[] add(a, b) }"


def as_hlo(op: str, x: Array) -> tuple[str, Array, Array] | None:
    """The one instruction that does `op`, if there is one, with its operand and its result."""
    half = x[:, : x.shape[1] // RANKS]
    groups = "(x), replica_groups={{0,1}}"
    along = groups + ", dimensions={0}"
    return {
        "all-reduce": (f"all-reduce{groups}, to_apply=sum", x, x + x[::-1]),
        "all-gather": (f"all-gather{along}", half, np.tile(half.ravel(), (RANKS, 1))),
        "reduce-scatter": (f"reduce-scatter{along}, to_apply=sum", x, x.sum(0).reshape(RANKS, -1)),
        "all-to-all": (f"all-to-all{along}", x, np.hstack(list(x.reshape(RANKS, RANKS, -1)))),
        "broadcast": (f"collective-broadcast{groups}", x, x[[0, 0]]),
        "permute": ("collective-permute(x), source_target_pairs={{0,1},{1,0}}", x, x[::-1]),
    }.get(op)


def time_as_module(setting: Setting, op: str, backend: str, size: int) -> float | None:
    x = np.random.default_rng(setting.seed).random((RANKS, size // 4), np.float32)
    if (written := as_hlo(op, x)) is None:
        return None
    instruction, operand, result = written
    # The command writes a donated argument afresh for each execution, as the other columns do.
    hlo = f"""HloModule one, replica_count={RANKS}, input_output_alias={{ {{1}}: (0, {{}}) }}\n{SUM}
ENTRY main {{ x = f32[{operand.shape[1]}] parameter(0)
  y = f32[{result.shape[1]}] {instruction}
  ROOT both = (f32[{result.shape[1]}], f32[{operand.shape[1]}]) tuple(y, x) }}"""
    case, folder = Case(op, hlo, [operand], [result], RANKS), setting.folder / "collective"
    case.write(folder)
    files = (folder / "module.hlo", "--inputs", folder, "--outputs", folder / "outputs")
    repeats = min(1001, 9 + 50_000_000 // size)
    seconds = reported_seconds("run", *files, "--backend", backend, "--num_repeats", repeats)
    check_command_results(case, folder / "outputs")
    return seconds


def time_as_modules(setting: Setting, backend: str, workload: Workload) -> Times:
    times = {cell: time_as_module(setting, cell[0], backend, cell[1]) for cell in workload.cells()}
    return {cell: 1e6 * seconds for cell, seconds in times.items() if seconds is not None}


@functools.cache
def time_in_turns(setting: Setting, backend: str) -> dict[str, Times]:
    """All the selected operations of a backend at once, since MPI is slow to start."""
    links = [link for link, (used, _) in LINKS.items() if used == backend]
    ops = [op for op in OPS if any(f"{op} ({link})" in setting.selected for link in links)]
    workload = Workload(RANKS, ops, list(SIZES), milliseconds=5, read_output=False)
    over_tcp = backend == "tcp"
    mpis = [
        Mpi(name, setting.cache, over_tcp) for name in list(MPI_PACKAGES)[: 1 if over_tcp else 2]
    ]
    timers: dict[str, Callable[[Workload], Times]] = {
        "run": functools.partial(time_as_modules, setting, backend)
    }
    for link in links:
        flags = [f"--backend={backend}", f"--buffers={LINKS[link][1]}"]
        timers[link] = functools.partial(time_ours, flags=flags)
    return steady_round(timers | {mpi.name: mpi.time for mpi in mpis}, workload)[0]


def measure(op: str, link: str, setting: Setting, size: int) -> Seconds:
    backend, buffers = LINKS[link]
    times, cell = time_in_turns(setting, backend), (op, size)
    return Seconds(
        times["run"][cell] / 1e6 if buffers == "library" and cell in times["run"] else None,
        times[link][cell] / 1e6,
        min(times[name][cell] for name in MPI_PACKAGES if cell in times.get(name, {})) / 1e6,
    )


FEATURES = [
    Feature(f"{op} ({link})", SIZES, "bytes", functools.partial(measure, op, link), "MPI")
    for link in LINKS
    for op in OPS
]
