"""What the rows of the table share: their type, and the ways of timing each interface."""

import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from case_folder import Array, Case
from peers import ROOT, XLA_LIKE, output_of

API_TIMES = ROOT / "bazel-bin/bench/features/api_times"
RANKS = 2
SECONDS_FOR_EACH = 0.2


@dataclass(frozen=True)
class Seconds:
    command: float | None = None
    api: float | None = None
    peer: float | None = None


@dataclass(frozen=True)
class Setting:
    folder: Path  # For scratch files.
    cache: Path
    seed: int
    round: int
    selected: tuple[str, ...]  # The names of the rows that will be asked for.


@dataclass(frozen=True)
class Feature:
    name: str
    sizes: tuple[int, int, int]  # Small, large, and ten times that.
    unit: str
    measure: Callable[[Setting, int], Seconds]
    peer: str = ""


def median_seconds(work: Callable[[], object]) -> float:
    end = time.perf_counter() + SECONDS_FOR_EACH
    seconds: list[float] = []
    while not seconds or time.perf_counter() < end:
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


def command(*arguments: object) -> str:
    return output_of([str(XLA_LIKE), *map(str, arguments)])


def time_command(*arguments: object) -> float:
    """From its start to its exit."""
    return median_seconds(lambda: command(*arguments))


def reported_seconds(*arguments: object) -> float:
    """Of one execution, as the command reports it."""
    return float(json.loads(command(*arguments, "--json"))["median_us"]) / 1e6


def time_api(feature: str, *arguments: object) -> float:
    return float(output_of([str(API_TIMES), feature, *map(str, arguments)]))


def require(condition: object, what: str) -> None:
    if not condition:
        sys.exit(f"Wrong result: {what}")


def check_close(got: Any, want: Array, tolerance: float, what: str) -> None:
    error = np.abs(got.reshape(want.shape) - want).max()
    require(error <= tolerance * np.abs(want).max(), f"{what} is off by {error}")


def write_case(case: Case, folder: Path) -> None:
    """With raw copies of the arguments, for the API."""
    case.write(folder)
    for index, array in enumerate(case.arguments):
        array.tofile(folder / f"arg{index}.raw")


def check_api_results(results: Sequence[Array], folder: Path, tolerance: float) -> None:
    for index, want in enumerate(results):
        file = folder / f"out{index}.raw"
        check_close(np.fromfile(file, want.dtype), want, tolerance, f"the API's {file.name}")
        file.unlink()


def check_command_results(case: Case, outputs: Path) -> None:
    for index, want in enumerate(case.results):
        file = outputs / f"out{index}.npy"
        check_close(np.load(file), want, case.tolerance, f"the command's {file.name}")
    shutil.rmtree(outputs)


def time_runs(case: Case, folder: Path) -> tuple[float, float]:
    """From the text to checked results: `run`, with files, and the API, with memory."""
    write_case(case, folder)
    outputs = folder / "outputs"
    by_command = time_command(
        "run", folder / "module.hlo", "--inputs", folder, "--outputs", outputs
    )
    check_command_results(case, outputs)
    by_api = time_api("run", folder)
    check_api_results(case.results, folder, case.tolerance)
    return by_command, by_api
