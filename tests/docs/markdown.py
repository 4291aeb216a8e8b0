"""Reads the manual's fenced blocks, with the marks that docs/architecture.md explains."""

import re
from dataclasses import dataclass
from pathlib import Path

# What a block may be marked as needing, and why CI cannot run it.
NEEDS = {
    "cluster": "it names other hosts; tests/clusters/launchers.sh runs its like on test hosts",
    "gpu": "it needs a GPU",
    "jax": "python3 must have JAX",
    "minutes": "it is a long benchmark",
    "openmpi": "mpirun must be Open MPI's",
    "root": "it changes the system",
    "slurm": "it needs a Slurm cluster",
    "torchrun": "it needs PyTorch",
}
SHELL = {"sh", "console"}
# These are quoted from files that tests build.
QUOTED = {"cpp", "cmake", "starlark"}
LANGUAGES = SHELL | QUOTED | {"hlo", "json", "python", "text", "textproto", "yaml"}

_FENCE = re.compile(
    r"^(?P<marks>(?: *<!--.*-->\n)*)(?P<indent> *)(?P<fence>```+|~~~+)(?P<language>.*)\n"
    r"(?P<text>(?:.*\n)*?) *(?P=fence) *$",
    re.MULTILINE,
)
_MARK = re.compile(r"<!-- *(\w+):? *(.*?) *-->")


class Mistake(Exception):
    """Something that a page gets wrong."""


@dataclass
class Block:
    place: str
    language: str
    text: str
    marks: dict[str, str]

    @property
    def needs(self):
        return set(self.marks.get("needs", "").replace(",", " ").split())

    def validate(self):
        if self.language not in LANGUAGES:
            raise Mistake(f"no test covers the language '{self.language}': use {sorted(LANGUAGES)}")
        if unknown := set(self.marks) - {"fails", "file", "needs"} | self.needs - set(NEEDS):
            raise Mistake(f"unknown marks: {sorted(unknown)}")
        if self.language == "yaml" and not self.needs:
            raise Mistake("nothing runs this block: say what it needs")
        if self.language == "text" and re.search(r"^(\$|\./dev|xla_like) \w", self.text, re.M):
            raise Mistake("a command belongs in a block of sh or console")

    def commands(self):
        """Pairs of a script and the lines that it is shown to print."""
        if self.language != "console":
            return [(self.text, [])]
        before, *parts = re.split(r"^\$ ((?:.*\\\n)*.*\n)", self.text, flags=re.MULTILINE)
        if before:
            raise Mistake("a console block starts with '$ '")
        return list(zip(parts[::2], map(str.splitlines, parts[1::2]), strict=True))


def pages(root):
    return sorted(root.glob("*.md")) + sorted(root.glob("docs/*.md"))


def blocks(page: Path):
    text = page.read_text()
    return [
        Block(
            place=f"{page.name}:{text.count(chr(10), 0, match.start('fence')) + 1}",
            language=match["language"].strip(),
            text=re.sub(f"^{match['indent']}", "", match["text"], flags=re.MULTILINE),
            marks=dict(_MARK.findall(match["marks"])),
        )
        for match in _FENCE.finditer(text)
    ]


def prose(page: Path):
    """The page with its blocks blanked, so that lines keep their numbers."""
    return _FENCE.sub(lambda match: "\n" * match[0].count("\n"), page.read_text())


def find_in_prose(page: Path, pattern):
    """Pairs of a place and the pattern's first group."""
    text = prose(page)
    for match in re.finditer(pattern, text):
        yield f"{page.name}:{text.count(chr(10), 0, match.start()) + 1}", " ".join(match[1].split())
