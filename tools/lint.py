"""Runs clang-format, clang-tidy, ruff and mypy. Start it with `./dev lint`."""

import argparse
import functools
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CLANG_TIDY = "clang-tidy-22"
COMPILER_FLAGS = [
    "-std=c++20",
    "-Wall",
    "-Wextra",
    "-Wno-missing-field-initializers",
    "-Wno-sign-compare",
    # One instruction set is enough to see every line of a kernel.
    "-march=skylake",
    "-maes",
    "-DHWY_COMPILE_ONLY_STATIC",
    "-isystem/usr/local/cuda/include",
]


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def succeeds(*command: str | Path) -> bool:
    return subprocess.run(command, check=False).returncode == 0


def project_files() -> list[Path]:
    names = output_of("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return [Path(name) for name in names.split("\0") if Path(name).is_file()]


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    """The project's files that `file` includes; a generated header stands for its .proto."""
    found = []
    for name in re.findall(r'#include "(?:xla_like/)?(.+?)"', file.read_text()):
        name = re.sub(r"(\.grpc)?\.pb\.h$", ".proto", name)
        found += [path for path in (Path(name), Path("xla_like", name)) if path.is_file()]
    return found


def with_headers(source: Path) -> list[Path]:
    files = [source]
    for file in files:
        files += [header for header in direct_includes(file) if header not in files]
    return files


def fingerprint(source: Path, settings: str) -> str:
    """Changes whenever clang-tidy's verdict on `source` could."""
    digest = hashlib.sha256(settings.encode())
    for file in with_headers(source):
        digest.update(bytes(file) + b"\0" + file.read_bytes())
    return digest.hexdigest()


def tidy(sources: list[Path], passed: Path) -> bool:
    """Checks the sources that have no mark in `passed`, and marks those that are clean."""
    passed.mkdir(parents=True, exist_ok=True)
    settings = (
        output_of(CLANG_TIDY, "--version") + Path(".clang-tidy").read_text() + str(COMPILER_FLAGS)
    )
    mpi_headers = output_of("pkg-config", "--cflags-only-I", "mpich").replace("-I", "-isystem")
    with tempfile.TemporaryDirectory() as folder:
        # These give the build's spelling of includes, for our headers and for generated ones.
        for name, target in (("ours", ROOT), ("generated", ROOT / "bazel-bin")):
            Path(folder, name).mkdir()
            Path(folder, name, "xla_like").symlink_to(target)
        includes = ["-I.", f"-I{folder}/ours", f"-isystem{folder}/generated", "-isystembazel-bin"]
        includes += mpi_headers.split()

        def check(source: Path) -> bool:
            mark = passed / fingerprint(source, settings)
            if mark.exists():
                return True
            command = [CLANG_TIDY, "--quiet", str(source), "--", *COMPILER_FLAGS, *includes]
            result = subprocess.run(command, check=False, capture_output=True, text=True)
            if result.returncode == 0:
                mark.touch()
            else:
                print(result.stdout or result.stderr, end="", flush=True)
            return result.returncode == 0

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return all(list(pool.map(check, sources)))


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
        tidy(sorted(sources), arguments.cache / "clang-tidy"),
    ]
    print(f"lint: {len(cpp) + len(python)} files, {'clean' if all(verdicts) else 'FAILED'}")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
