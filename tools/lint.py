"""Runs clang-format, clang-tidy, ruff and mypy. Start it with `./dev lint`."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from tidy import output_of, tidy, with_headers

ROOT = Path(__file__).resolve().parent.parent


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def project_files() -> list[Path]:
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return [Path(name) for name in names.split("\0") if Path(name).is_file()]


def check_python(files: list[Path], fix: bool, cache: Path) -> bool:
    tools = Path(sys.executable).parent
    typed = [file for file in files if file.parts[0] != "tests"]
    verdicts = [
        succeeds(tools / "ruff", "format", "--quiet", *([] if fix else ["--diff"]), *files),
        succeeds(tools / "ruff", "check", "--quiet", *(["--fix"] if fix else []), *files),
    ]
    # Each folder's scripts import one another by their bare names.
    for folder in sorted({Path(*file.parent.parts[:2]) for file in typed}):
        group = [file for file in typed if Path(*file.parent.parts[:2]) == folder]
        mypy_cache = f"--cache-dir={cache / 'mypy' / folder}"
        verdicts.append(succeeds(tools / "mypy", "--no-error-summary", mypy_cache, *group))
    return all(verdicts)


def queried_files(expression: str) -> set[Path]:
    labels = output_of("bazel", "query", f'kind("source file", {expression})').split()
    return {Path(label.removeprefix("//").replace(":", "/")) for label in labels}


def check_examples(files: list[Path]) -> bool:
    """Each must be packaged and tested. //tests/docs runs the modules and CMakeLists.txt."""
    packaged = queried_files("deps(//examples:files)")
    tests = "let tests = tests(//...) in let code = $tests + kind(cc_, deps($tests)) in "
    tested = queried_files(
        tests + "labels(srcs, $code) + labels(hdrs, $code) + labels(data, $code)"
    )
    tested |= {f for f in files if f.suffix == ".hlo" or f.name in ("BUILD", "CMakeLists.txt")}
    for file in files:
        if file not in packaged:
            print(f"{file}: not in //examples:files")
        if file not in tested:
            print(f"{file}: no test runs it")
    return set(files) <= packaged & tested


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev lint", description=__doc__)
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--fix", action="store_true", help="reformat the files in place")
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders (default: all)")
    arguments = parser.parse_args()
    chosen = [path.resolve(strict=True) for path in arguments.paths] or [ROOT]
    os.chdir(ROOT)
    files = [f for f in project_files() if any((ROOT / f).is_relative_to(p) for p in chosen)]
    cpp = [file for file in files if file.suffix in (".h", ".cc")]
    python = [file for file in files if file.suffix == ".py"]
    examples = [file for file in files if file.parts[0] == "examples"]
    sources = {file for file in cpp if file.suffix == ".cc"}
    # A header is checked through a source that includes it.
    for header in set(cpp).difference(*map(with_headers, sources)):
        users = [f for f in project_files() if f.suffix == ".cc" and header in with_headers(f)]
        sources.update(users[:1])
    # Debian's FFTW-MPI headers would bring in a second MPI.
    sources.discard(Path("bench/fft/fftw_mpi_driver.cc"))

    format_mode = ["-i"] if arguments.fix else ["--dry-run", "--Werror"]
    verdicts = [
        not cpp or succeeds("clang-format", *format_mode, *cpp),
        not python or check_python(python, arguments.fix, arguments.cache),
        not examples or check_examples(examples),
        tidy(sorted(sources), arguments.cache / "clang-tidy"),
    ]
    print(f"lint: {len(cpp) + len(python)} files, {'clean' if all(verdicts) else 'FAILED'}")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
