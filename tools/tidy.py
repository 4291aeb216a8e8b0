"""Runs clang-tidy on the sources that changed since they last passed."""

import functools
import hashlib
import os
import re
import subprocess
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CLANG_TIDY = "clang-tidy-22"
CLANG = "clang++-22"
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
# Sources that agree in which of these they include share a precompiled header.
HEAVY_HEADERS = {
    "absl/container/flat_hash_map.h",
    "absl/container/inlined_vector.h",
    "absl/status/status.h",
    "absl/status/statusor.h",
    "absl/time/time.h",
    "gmock/gmock.h",
    "grpcpp/grpcpp.h",
    "gtest/gtest.h",
}
# Precompiling costs as much as it saves on two sources.
SMALLEST_GROUP = 3


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@functools.cache
def direct_includes(file: Path) -> list[Path]:
    """The project's files that `file` includes; a generated header stands for its .proto."""
    found = []
    for name in re.findall(r'#include "(?:xla_like/)?(.+?)"', file.read_text()):
        name = re.sub(r"(\.grpc)?\.pb\.h$", ".proto", name)
        found += [path for path in (Path(name), Path("xla_like", name)) if path.is_file()]
    return found


@functools.cache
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


def system_includes(source: Path) -> set[str]:
    """Leaves out Highway's, which macros configure and which are read once for each target."""
    text = "".join(file.read_text() for file in with_headers(source))
    return set(re.findall(r'^#include (?:<(?!hwy/)|"(?=absl/))(.+)[>"]', text, re.MULTILINE))


def group_by_includes(sources: list[Path]) -> list[list[Path]]:
    groups = defaultdict(list)
    for source in sources:
        groups[frozenset(system_includes(source) & HEAVY_HEADERS)].append(source)
    return list(groups.values())


def flags_for(group: list[Path], flags: list[str], header: Path) -> list[str]:
    """Precompiles only what every source of the group includes, so no missing include is hidden."""
    if len(group) < SMALLEST_GROUP:
        return flags
    shared = set.intersection(*map(system_includes, group))
    header.write_text("".join(f"#include <{name}>\n" for name in sorted(shared)))
    command = [CLANG, "-xc++-header", "-fpch-instantiate-templates", *flags, str(header)]
    subprocess.run([*command, "-o", f"{header}.pch"], check=True)
    return [*flags, "-include-pch", f"{header}.pch"]


def include_flags(scratch: Path) -> list[str]:
    """Gives the build's spelling of includes, for our headers and for generated ones."""
    for name, target in (("ours", Path.cwd()), ("generated", Path.cwd() / "bazel-bin")):
        (scratch / name).mkdir()
        (scratch / name / "xla_like").symlink_to(target)
    mpi = output_of("pkg-config", "--cflags-only-I", "mpich").replace("-I", "-isystem").split()
    return ["-I.", f"-I{scratch}/ours", f"-isystem{scratch}/generated", "-isystembazel-bin", *mpi]


def check(source: Path, flags: list[str], mark: Path) -> bool:
    command = [CLANG_TIDY, "--quiet", str(source), "--", *flags]
    # Huge pages spare most of the page faults.
    environment = os.environ | {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}
    result = subprocess.run(command, check=False, capture_output=True, text=True, env=environment)
    if result.returncode == 0:
        mark.touch()
    else:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def tidy(sources: list[Path], passed: Path) -> bool:
    """Checks the sources that have no mark in `passed`, and marks those that are clean."""
    passed.mkdir(parents=True, exist_ok=True)
    settings = (
        output_of(CLANG_TIDY, "--version") + Path(".clang-tidy").read_text() + str(COMPILER_FLAGS)
    )
    marks = {source: passed / fingerprint(source, settings) for source in sources}
    groups = group_by_includes([source for source in sources if not marks[source].exists()])
    cores = len(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cores) as pool:
        flags = COMPILER_FLAGS + include_flags(Path(scratch))
        prepared = [
            pool.submit(flags_for, group, flags, Path(scratch, f"{index}.h"))
            for index, group in enumerate(groups)
        ]
        checks = [
            pool.submit(check, source, group_flags.result(), marks[source])
            for group, group_flags in zip(groups, prepared, strict=True)
            for source in group
        ]
        return all([verdict.result() for verdict in checks])
