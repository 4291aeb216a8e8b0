"""A folder that looks like a built checkout, in which one page's blocks run in turn."""

import contextlib
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
from pathlib import Path

from markdown import SHELL, Mistake

STAND_INS = Path(__file__).absolute().parent / "stand_ins"
# The docs' port. Each page gets a free one in its place.
PORT = ":7000"
_MEASURED = re.compile(r"[\d.,]*\d ?(?:[num]?s|[KMGT]i?B(?:/s)?|[GT]FLOP/s)\b")


def built_files(root):
    """In a test's runfiles, outputs lie among the sources."""
    return root / "bazel-bin" if (root / "bazel-bin").exists() else root


def programs_among(folder, names):
    """Those in the runfiles' examples/, which are large and not in a checkout's."""
    paths = [Path(folder, name) for name in names]
    return [path.name for path in paths if path.is_file() and "bazel-out" in path.resolve().parts]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def expect_lines(shown, output):
    """Each line must be there, in order. `...` is anything, and measurements may differ."""
    rest = " ".join(_MEASURED.sub("#", output).split())
    for line in shown:
        pieces = " ".join(_MEASURED.sub("#", line).split()).split("...")
        found = re.search(r"(?<!\S)" + ".*?".join(map(re.escape, pieces)) + r"(?!\S)", rest)
        if line.strip() and not found:
            raise Mistake(f"the output lacks the line\n{line}\nIt is\n{output}")
        rest = rest[found.end() :] if line.strip() else rest


class Scratch:
    def __init__(self, root, folder, have):
        self.folder = folder
        self.seconds = 3600 if "minutes" in have else 600
        self.port = f":{free_port()}"
        self.checkout = folder / "checkout"
        shutil.copytree(root / "examples", self.checkout / "examples", ignore=programs_among)
        shutil.copy(root / "dev", self.checkout)
        for name in ("bench", "tests", "tools"):
            (self.checkout / name).symlink_to(root / name)
        (self.checkout / "bazel-bin").symlink_to(built_files(root))
        (folder / "bin").mkdir()
        (folder / "bin/xla_like").symlink_to(built_files(root) / "xla_like/xla_like")
        (folder / "bin/bazel").symlink_to(STAND_INS / "bazel")
        if "openmpi" not in have:
            (folder / "bin/mpirun").symlink_to("/usr/bin/mpirun.mpich")
            (folder / "bin/hydra_pmi_proxy").symlink_to("/usr/bin/hydra_pmi_proxy")
        if "jax" not in have:
            (folder / "bin/python3").symlink_to("/usr/bin/python3")
        (folder / "state").touch()
        path = f"{folder}/bin:{os.environ['PATH']}"
        self.environment = {"HOME": str(folder)} | os.environ | {"HYDRA_IFACE": "lo", "PATH": path}
        if built_files(root) != root:
            self.environment |= {"REAL_BAZEL": shutil.which("bazel"), "REAL_CHECKOUT": str(root)}

    def shell(self, script, must_fail=False):
        """Returns what the script printed. Its folder and exported variables last to the next."""
        state = shlex.quote(str(self.folder / "state"))
        prologue = f'source {state}; cd "$PWD"; keep() {{ export -p >{state}; }}; trap keep EXIT\n'
        with open(self.folder / "output", "w+") as output:
            process = subprocess.Popen(
                ["bash", "-eo", "pipefail", "-c", prologue + script.replace(PORT, self.port)],
                cwd=self.checkout,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(self.seconds)
            status = process.returncode
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            output.seek(0)
            text = output.read().replace(self.port, PORT)
        if status is None or (status != 0) != must_fail:
            outcome = "did not finish" if status is None else f"exited with {status}"
            raise Mistake(f"this {outcome}:\n{script}It printed\n{text}")
        return text

    def run(self, block):
        """Says whether there was anything to run."""
        file = block.marks.get("file", "block." + block.language)
        if block.language in SHELL and "file" not in block.marks:
            commands = block.commands()
            for index, (script, shown) in enumerate(commands, 1):
                must_fail = "fails" in block.marks and index == len(commands)
                expect_lines(shown, self.shell(script, must_fail))
            return True
        name = shlex.quote(file)
        self.shell(f"mkdir -p $(dirname {name}); printf %s {shlex.quote(block.text)} >{name}")
        if block.language == "json":
            json.loads(block.text)
        checks = {
            "hlo": f"xla_like check {name}\n",
            "python": f"python3 {name}\n",
            "textproto": f"xla_like simulate --machine {name}\n",
        }
        if block.language in checks:
            self.shell(checks[block.language], "fails" in block.marks)
        return block.language in checks or block.language == "json"
