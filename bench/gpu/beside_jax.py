"""Times xla_like beside JAX on one GPU, on the same HLO, and checks its results against JAX's."""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax
import numpy as np
from one_rank_programs import NEED_X64, PROGRAMS

BINARY = Path(__file__).resolve().parents[2] / "bazel-bin/xla_like/xla_like"
REPEATS = 20
# JAX's name for each. Its default on a GPU is TF32.
PRECISIONS = {"f32": "highest", "tf32": "default"}
# For the error's norm over the result's.
TOLERANCES = {"f32": 1e-3, "tf32": 3e-2}
F32_PRODUCT = re.compile(r"= f32\S* (dot|convolution)\(")


class Contest:
    """One program at one precision."""

    def __init__(self, name: str, precision: str, options: argparse.Namespace, root: Path) -> None:
        self.name, self.precision, self._options = name, precision, options
        self._folder = root / f"{name}.{precision}"
        self._folder.mkdir(parents=True, exist_ok=True)
        function, arguments = PROGRAMS[name](options.size)
        with jax.enable_x64(name in NEED_X64), jax.default_matmul_precision(PRECISIONS[precision]):
            self._arguments = jax.device_put(arguments)
            lowered = jax.jit(function, keep_unused=True).lower(*self._arguments)
            text = lowered.as_text("hlo")
            self.has_products = F32_PRODUCT.search(text) is not None
            self.is_wanted = precision == options.precisions[0] or self.has_products
            if not self.is_wanted:
                return
            self._compiled = lowered.compile()
        if precision == "tf32":
            text = re.sub(r"(= f32\S* dot\(.*)", r"\1, algorithm=dot_tf32_tf32_f32", text)
        (self._folder / "module.hlo").write_text(text)
        for index, array in enumerate(jax.tree.leaves(arguments)):
            np.save(self._folder / f"arg{index}.npy", array[None])

    def _ours(self, *flags: object) -> Any:
        command = [self._options.binary, "run", self._folder / "module.hlo", "--inputs"]
        command += [self._folder, "--backend", "nccl", "--json", *map(str, flags)]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode != 0:
            raise RuntimeError(f"{self.name}: {done.stdout}{done.stderr}")
        return json.loads(done.stdout)

    def _theirs(self, calls: int) -> Any:
        with jax.enable_x64(self.name in NEED_X64):
            for _ in range(calls):
                results = self._compiled(*self._arguments)
            return jax.block_until_ready(results)

    def error(self) -> float:
        """The largest of any result. Integers must be equal."""
        errors = []
        files = self._ours("--outputs", self._folder)["outputs"]
        for file, result in zip(files, jax.tree.leaves(self._theirs(1)), strict=True):
            want, got = np.asarray(result), np.load(file)[0].view(result.dtype)
            if np.issubdtype(want.dtype, np.integer):
                errors.append(float(np.any(got != want)))
                continue
            wide = np.complex128 if np.iscomplexobj(want) else np.float64
            got, want = got.astype(wide), want.astype(wide)
            errors.append(float(np.linalg.norm(got - want) / np.linalg.norm(want)))
        return float(np.max(errors))

    def tolerance(self) -> float:
        return TOLERANCES["tf32" if self.name.endswith("bf16") else self.precision]

    def our_us(self) -> float:
        return float(self._ours("--num_repeats", REPEATS)["median_us"])

    def their_us(self) -> float:
        """Calls overlap, so that Python's share is hidden."""
        times = []
        for _ in range(3):
            start = time.perf_counter()
            self._theirs(REPEATS)
            times.append((time.perf_counter() - start) / REPEATS * 1e6)
        return statistics.median(times)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Programs: " + " ".join(PROGRAMS))
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=list(PRECISIONS))
    parser.add_argument("--size", type=int, default=1024, help="a multiple of 16")
    parser.add_argument("--save", type=Path, metavar="DIR", help="keep modules and arrays there")
    parser.add_argument("--binary", type=Path, default=BINARY)
    return parser.parse_args()


def report(contests: list[Contest], errors: list[float], precisions: list[str]) -> None:
    print("| Program | Products | xla_like, µs | JAX, µs | Speed-up | Error |")
    print("|---|---|--:|--:|--:|--:|")
    speed_ups: dict[str, dict[str, float]] = {precision: {} for precision in precisions}
    for contest, error in zip(contests, errors, strict=True):
        theirs, ours = contest.their_us(), contest.our_us()
        for precision in [contest.precision] if contest.has_products else precisions:
            speed_ups[precision][contest.name] = theirs / ours
        print(
            f"| {contest.name} | {contest.precision if contest.has_products else ''} "
            f"| {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.2f} | {error:.0e} |",
            flush=True,
        )
    for precision, by_name in speed_ups.items():
        mean = statistics.geometric_mean(by_name.values())
        print(f"With products in {precision}: {mean:.2f}x in geometric mean of {len(by_name)}")


def main() -> None:
    options = parse_arguments()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    names = [name for name in PROGRAMS if re.search(options.filter, name)]
    if not names:
        sys.exit(f"no program matches '{options.filter}'; --help lists them")
    print(f"JAX {jax.__version__} on {jax.devices()[0].device_kind}", flush=True)
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        pairs = [(name, precision) for name in names for precision in options.precisions]
        root = options.save or Path(scratch)
        made = pool.map(lambda pair: Contest(pair[0], pair[1], options, root), pairs)
        contests = [contest for contest in made if contest.is_wanted]
        errors = list(pool.map(Contest.error, contests))
        report(contests, errors, options.precisions)
    wrong = [c.name for c, e in zip(contests, errors, strict=True) if not e <= c.tolerance()]
    if wrong:
        sys.exit("results differ from JAX's: " + " ".join(wrong))


if __name__ == "__main__":
    main()
