"""Lays the product out under a prefix, as both packages hold it."""

import functools
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import debian

TEMPLATES = Path(__file__).parent / "templates"
# Compiled into the command, though no link flag shows it.
HEADER_ONLY_LIBRARIES = ["CLI/App.hpp", "nlohmann/json.hpp"]


@dataclass
class Contents:
    """What defs.bzl found in the build's graph. A dict maps paths in the checkout to files."""

    abseil: list[str]
    api: list[str]
    command: str
    command_link_flags: list[str]
    documents: dict[str, str]
    headers: dict[str, str]
    libraries: list[str]

    @functools.cached_property
    def version(self) -> str:
        return debian.output_of(self.command, "--version").split()[1]

    @property
    def abi(self) -> str:
        return self.version.rpartition(".")[0]


def write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def spelling(header: str) -> str:
    return "xla_like/" + header.removeprefix("xla_like/")


def included_by(file: Path) -> list[str]:
    return re.findall(r'^#include "(xla_like/(?!examples/).+)"', file.read_text(), re.MULTILINE)


def install_headers(contents: Contents, include: Path) -> None:
    """Installs the public headers, and just those that they or the examples include."""
    files = {spelling(name): Path(file) for name, file in contents.headers.items()}
    examples = [Path(file) for file in contents.documents.values() if file.endswith((".h", ".cc"))]
    wanted = [spelling(name) for name in contents.api]
    wanted += [name for example in examples for name in included_by(example)]
    for name in wanted:
        if name not in files:
            sys.exit(f"An example includes {name}, which is in no packaged library.")
        write(include / name, files[name].read_bytes())
        wanted += [header for header in included_by(files[name]) if header not in wanted]


def install_binaries(contents: Contents, prefix: Path) -> None:
    (prefix / "bin").mkdir()
    subprocess.run(["strip", "-o", prefix / "bin/xla_like", contents.command], check=True)
    (prefix / "bin/xla_like").chmod(0o755)
    for library in map(Path, contents.libraries):
        link = prefix / "lib" / library.name
        if library.suffix == ".so":
            write(Path(f"{link}.{contents.abi}"), library.read_bytes())
            link.symlink_to(f"{library.name}.{contents.abi}")
        else:
            write(link, library.read_bytes())


def install_build_files(contents: Contents, lib: Path, relocatable: bool) -> None:
    values = {
        "ABI": contents.abi,
        "ABSEIL_MODULES": " ".join(contents.abseil),
        "ABSEIL_TARGETS": " ".join(name.replace("_", "::", 1) for name in contents.abseil),
        "PREFIX": "${pcfiledir}/../.." if relocatable else "/usr",
        "RPATH": "-Wl,-rpath,${libdir} " if relocatable else "",
        "VERSION": contents.version,
    }
    for template in TEMPLATES.iterdir():
        if "fftw" in template.name and not (lib / "libxla_like_fftw.so").exists():
            continue
        text = re.sub(r"@(\w+)@", lambda match: values[match[1]], template.read_text())
        folder = "pkgconfig" if template.suffix == ".pc" else "cmake/xla_like"
        write(lib / folder / template.name, text.encode())


def install_documents(contents: Contents, folder: Path) -> None:
    for name, file in contents.documents.items():
        if Path(name).name != "BUILD":
            write(folder / name, Path(file).read_bytes())


def embedded_packages(contents: Contents) -> list[str]:
    """The Debian packages whose code is in the command."""
    archives = [flag[3:] for flag in contents.command_link_flags if flag.startswith("-l:")]
    headers = [f"/usr/include/{name}" for name in HEADER_ONLY_LIBRARIES]
    return debian.owners([f"/usr/lib/*/{name}" for name in archives] + headers)


def install_notices(contents: Contents, folder: Path) -> None:
    packages = embedded_packages(contents)
    (folder / "third_party").mkdir()
    for package in packages:
        shutil.copyfile(f"/usr/share/doc/{package}/copyright", folder / "third_party" / package)
    (folder / "copyright").write_text(
        "No licence has been chosen for xla_like itself.\n\n"
        "The xla_like command holds code from these Debian packages, whose notices and\n"
        "licences are in third_party/. Where FFTW is among them, note that it is GPL.\n\n"
        + "".join(f"  {line}\n" for line in debian.versions(packages))
    )


def install(contents: Contents, prefix: Path, relocatable: bool) -> None:
    documents = prefix / "share/doc" / debian.PACKAGE
    install_headers(contents, prefix / "include")
    install_binaries(contents, prefix)
    install_build_files(contents, prefix / "lib", relocatable)
    install_documents(contents, documents)
    install_notices(contents, documents)
