"""Asks each program's own parser about a command line, without running the command."""

import functools
import os
import re
import shlex
import subprocess

from markdown import Mistake
from scratch import STAND_INS

_PLACEHOLDER = re.compile(r"^[A-Z][A-Z_:,.]*$|\.\.\.|\$|[<>|]")


def simple_commands(script):
    """The words of each command, also of those inside quotes."""
    lexer = shlex.shlex(re.sub(r"\\\n|(^|\s)# .*", " ", script), None, True, "&|;\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    words = []
    for word in [*lexer, ";"]:
        if not word.strip("&|;\n"):
            yield words
            words = []
        elif "\n" in word:
            yield from simple_commands(word)
        else:
            words.append(word)


class Usage:
    def __init__(self, checkout, command):
        self.checkout = checkout
        self.command = command

    @functools.cache  # noqa: B019
    def output_of(self, *command):
        environment = os.environ | {
            "HOME": "/nonexistent",
            "PATH": f"{STAND_INS}:{os.environ['PATH']}",
            "PYTHON": str(STAND_INS / "python3"),
            "REAL_BAZEL": "true",
            "REAL_CHECKOUT": ".",
        }
        result = subprocess.run(
            command, cwd=self.checkout, env=environment, capture_output=True, text=True, timeout=120
        )
        if result.returncode != 0:
            raise Mistake(result.stderr.strip())
        return result.stdout

    def check_xla_like(self, words):
        """CLI11 checks values before it prints help, and unknown flags only after."""
        chosen = [w for w in words[:1] if not w.startswith("-") and not _PLACEHOLDER.search(w)]
        commands = self.output_of(self.command, "--help").partition("Subcommands:")[2]
        if chosen and not re.search(rf"^  {re.escape(chosen[0])} ", commands, re.MULTILINE):
            raise Mistake(f"xla_like has no command '{chosen[0]}'")
        help_text = self.output_of(self.command, *chosen, "--help")
        for word, following in zip(words, [*words[1:], "-"], strict=False):
            if not word.startswith("--"):
                continue
            flag, _, value = word.partition("=")
            if not re.search(rf"^  (-\w,)?{re.escape(flag)}[ ,\n]", help_text, re.MULTILINE):
                raise Mistake(f"{' '.join(['xla_like', *chosen])} has no flag {flag}")
            value = value or following
            if chosen and not value.startswith("-") and not _PLACEHOLDER.search(value):
                self.output_of(self.command, *chosen, flag, value, "--help")

    def check_dev(self, words):
        if not words:
            return
        if not re.search(rf"^  {words[0]}\b(?!-)", self.output_of("./dev", "help"), re.MULTILINE):
            raise Mistake(f"./dev has no command '{words[0]}'")
        if words[0] == "xla_like":
            self.check_xla_like(words[1:])
        elif words[0] in ("bench", "test-docs"):
            self.output_of("./dev", *words)

    def check_label(self, label):
        package, _, name = label.removeprefix("//").partition(":")
        if package.endswith("..."):
            return self.check_path(package.removesuffix("..."))
        build = self.checkout / package / "BUILD"
        name = name.removesuffix("_on_gpu") or build.parent.name
        if not build.exists() or (name != "all" and f'"{name}"' not in build.read_text()):
            raise Mistake(f"there is no target {label}")

    def check_path(self, path):
        """Headers are also named as they are included."""
        names = (path, path.removeprefix("xla_like/"))
        if not any(not name or any(self.checkout.glob(name.rstrip("/"))) for name in names):
            raise Mistake(f"there is no file {path}")

    def is_path(self, word):
        top, slash, _ = word.partition("/")
        ours = top and not top.startswith((".", "bazel-")) and (self.checkout / top).is_dir()
        return ours and slash and top != "dist" and re.fullmatch(r"[a-z0-9_./*-]+", word)

    def check_references(self, words):
        for word in words:
            if re.fullmatch(r"(@xla_like)?//[\w/.]+(:\w+)?", word):
                self.check_label(word.removeprefix("@xla_like"))
            elif self.is_path(word):
                self.check_path(word)

    def check_flags(self, words):
        """A launcher may come first."""
        for index, word in enumerate(words):
            rest = words[index + 1 :]
            if word == "./dev":
                return self.check_dev(rest)
            if word == "xla_like" or word.endswith("/xla_like") and not word.startswith("//"):
                return self.check_xla_like(rest)
            if word == "bench/xla/run" and rest:
                return self.output_of(word, *rest)
            if word.endswith(".py") and self.is_path(word) and rest:
                return self.output_of(STAND_INS / "python3", word, *rest)
