"""Calibrates the simulator on this host, and compares its predictions with real runs on 2 ranks."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

BINARY = Path(__file__).resolve().parents[2] / "bazel-bin/xla_like/xla_like"
RANKS = 2
# Calibration uses none of these.
SIZES = [64, 4 << 10, 64 << 10, 1 << 20, 16 << 20, 64 << 20]
OPERATIONS = {
    "all-reduce": "to_apply=sum",
    "all-gather": "dimensions={0}",
    "reduce-scatter": "dimensions={0}, to_apply=sum",
    "all-to-all": "dimensions={0}",
    "collective-permute": "source_target_pairs={{0,1},{1,0}}",
}
SECONDS_PER_RUN = 0.03


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--backend", default="shm")
    parser.add_argument(
        "--programs",
        type=Path,
        metavar="DIR",
        help="use the case folders there, such as `bench/xla/run compare --save DIR` writes, "
        "in place of single collectives",
    )
    parser.add_argument("--filter", default="*", help="a pattern for the folders' names")
    parser.add_argument("--machine", type=Path, help="calibrate to this file, unless it exists")
    parser.add_argument("--binary", type=Path, default=BINARY)
    return parser.parse_args()


def collective_modules(folder: Path) -> Iterator[tuple[str, Path]]:
    for name, attributes in OPERATIONS.items():
        for size in SIZES:
            whole = size // 4
            given = whole // RANKS if name == "all-gather" else whole
            result = whole // RANKS if name == "reduce-scatter" else whole
            path = folder / f"{name}_{size}.hlo"
            path.write_text(
                f"HloModule m, replica_count={RANKS}\n"
                "sum {\n a = f32[] parameter(0)\n b = f32[] parameter(1)\n c = f32[] add(a, b)\n}\n"
                f"ENTRY e {{\n x = f32[{given}] parameter(0)\n"
                f" y = f32[{result}] {name}(x), {attributes}\n}}\n"
            )
            yield path.stem, path


def main() -> None:
    options = parse_arguments()

    def xla_like(*arguments: object) -> Any:
        command = [options.binary, *map(str, arguments), "--json"]
        done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"xla_like {arguments[0]} failed: {done.stdout}")
        return json.loads(done.stdout)

    backend = ["--backend", options.backend]
    with tempfile.TemporaryDirectory() as scratch:
        machine = options.machine or Path(scratch, "here.textproto")
        if not machine.exists():
            xla_like("simulate", "--calibrate", machine, "--ranks", RANKS, *backend)
        if options.programs:
            paths = sorted(options.programs.glob(f"{options.filter}/module.hlo"))
            modules = [(path.parent.name, path) for path in paths]
        else:
            modules = list(collective_modules(Path(scratch)))
        if not modules:
            sys.exit(f"{options.programs} has no case folder that matches '{options.filter}'")
        errors = []
        print("| Module | Measured, µs | Predicted, µs | Error |\n|---|--:|--:|--:|")
        for name, path in modules:
            seconds = xla_like("simulate", path, "--machine", machine)["seconds"]
            repeats = min(501, max(5, int(SECONDS_PER_RUN / seconds)))
            inputs = ["--inputs", path.parent] if options.programs else []
            run = xla_like("run", path, "--num_repeats", repeats, *inputs, *backend)
            measured = run["median_us"]
            errors.append(seconds * 1e6 / measured - 1)
            print(f"| {name} | {measured:,.2f} | {seconds * 1e6:,.2f} | {errors[-1]:+.0%} |")
    sizes = [abs(error) for error in errors]
    print(f"\nMedian error {statistics.median(sizes):.0%}, largest {max(sizes):.0%}")


if __name__ == "__main__":
    main()
