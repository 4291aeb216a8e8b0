"""Writes the .deb and the tarball: `main.py MANIFEST FOLDER`. Bazel runs it for `./dev package`."""

import json
import os
import platform
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from gzip import GzipFile
from pathlib import Path

import debian
import tree

# Equal sources give equal bytes, so every file has one date: 1 January 2020.
TIMESTAMP = 1577836800


def without_history(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = "root"
    entry.mtime = TIMESTAMP
    return entry


def write_tarball(contents: tree.Contents, scratch: Path, folder: Path) -> None:
    prefix = scratch / f"xla_like-{contents.version}"
    tree.install(contents, prefix, relocatable=True)
    file = folder / f"{prefix.name}-linux-{platform.machine()}.tar.gz"
    with GzipFile(file, "wb", 6, mtime=0) as gzip, tarfile.open(fileobj=gzip, mode="w") as tar:
        tar.add(prefix, prefix.name, filter=without_history)


def write_deb(contents: tree.Contents, scratch: Path, folder: Path) -> None:
    root = scratch / "debian" / debian.PACKAGE
    tree.install(contents, root / "usr", relocatable=False)
    debian.build(root, contents.version, folder, TIMESTAMP)


def main() -> None:
    os.umask(0o022)
    contents = tree.Contents(**json.loads(Path(sys.argv[1]).read_text()))
    folder = Path(sys.argv[2]).absolute()
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor() as pool:
        writers = (write_deb, write_tarball)
        for job in [pool.submit(write, contents, Path(scratch), folder) for write in writers]:
            job.result()


if __name__ == "__main__":
    main()
