"""Asks dpkg what an installed tree depends on, and packs the tree as a .deb."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

# Debian allows no underscore.
PACKAGE = "xla-like"
# Opened by name when a module first calls LAPACK, so no binary lists it.
LOADED_AT_RUN_TIME = ["libopenblas0"]
DESCRIPTION = """XLA-style collectives and HLO runner
 The xla_like command runs XLA's HLO programs on several ranks, over shared
 memory, TCP, Gloo or NCCL. The C++ libraries embed the same runtime, or only
 its collectives, and a GoogleTest kit tests code that uses them."""


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, cwd=folder).stdout


def owners(paths: list[str]) -> list[str]:
    lines = output_of("dpkg-query", "--search", *sorted(set(paths))).splitlines()
    return sorted({line.split(":")[0] for line in lines})


def versions(packages: list[str]) -> list[str]:
    return output_of("dpkg-query", "-W", "-f", "${Package} ${Version}\n", *packages).splitlines()


def files_under(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and not path.is_symlink())


def development_packages(include: Path) -> list[str]:
    """Those that hold a header which ours include, the compiler's own aside."""
    pattern = re.compile(r'^#include [<"](.+)[>"]', re.MULTILINE)
    names = {name for file in files_under(include) for name in pattern.findall(file.read_text())}
    paths = [Path("/usr/include", name) for name in names if not name.startswith("xla_like/")]
    return owners([str(path) for path in paths if path.is_file()])


def library_packages(root: Path, binaries: list[Path]) -> str:
    # dpkg-shlibdeps expects ROOT to be debian/PACKAGE in a source package.
    (root.parent / "control").touch()
    command = ["dpkg-shlibdeps", "-O", f"-x{PACKAGE}", "--warnings=0", *map(str, binaries)]
    return output_of(*command, folder=root.parent.parent).strip().removeprefix("shlibs:Depends=")


def describe_libraries(libraries: list[Path], version: str, control: Path) -> None:
    """Lets packages that link these libraries find their dependency, and has ldconfig run."""
    sonames = [library.name.replace(".so.", " ") for library in libraries]
    (control / "shlibs").write_text("".join(f"{s} {PACKAGE} (>= {version})\n" for s in sonames))
    (control / "triggers").write_text("activate-noawait ldconfig\n")


def build(root: Path, version: str, folder: Path, timestamp: int) -> None:
    files = files_under(root)
    libraries = sorted(root.glob("usr/lib/*.so.*"))
    control = root / "DEBIAN"
    control.mkdir()
    describe_libraries(libraries, version, control)
    depends = [library_packages(root, [root / "usr/bin/xla_like", *libraries])]
    depends += LOADED_AT_RUN_TIME + development_packages(root / "usr/include")
    fields = {
        "Package": PACKAGE,
        "Version": version,
        "Architecture": output_of("dpkg", "--print-architecture").strip(),
        # Without this field, dpkg warns on every later run.
        "Maintainer": "xla_like",
        "Installed-Size": sum(file.stat().st_size // 1024 + 1 for file in files),
        "Depends": ", ".join(depends),
        "Suggests": "cmake, g++, pkgconf",
        "Section": "devel",
        "Priority": "optional",
        "Description": DESCRIPTION,
    }
    (control / "control").write_text("".join(f"{key}: {value}\n" for key, value in fields.items()))
    sums = [f"{hashlib.md5(f.read_bytes()).hexdigest()}  {f.relative_to(root)}\n" for f in files]
    (control / "md5sums").write_text("".join(sums))
    subprocess.run(
        ["dpkg-deb", "--root-owner-group", "-Zgzip", "-z6", "--build", root, folder],
        check=True,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"SOURCE_DATE_EPOCH": str(timestamp)},
    )
