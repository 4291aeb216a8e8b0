#!/usr/bin/python3 -B
"""Checks what the manual says without running it: quoted code, flags, paths, targets and links."""

import re
import sys
from pathlib import Path

from markdown import QUOTED, SHELL, Mistake, blocks, find_in_prose, pages, prose
from usage import Usage, simple_commands

# Tests build all of these.
QUOTABLE = ["examples/**/*", "tests/packaging/**/*", "xla_like/*.h", "xla_like/testing/*.h"]


def lines_of(text):
    return "".join(f"\n{line.strip()}" for line in text.splitlines() if line.strip()) + "\n"


def check_quotation(text, sources):
    """A line that is only `// ...` or `# ...` skips any number of lines."""
    runs = [lines_of(run) for run in re.split(r"^ *(?://|#) \.\.\.$", text, flags=re.MULTILINE)]
    pattern = "(?:\n.*)*?".join(re.escape(run[:-1]) + "(?=\n)" for run in runs)
    if not any(re.search(pattern, source) for source in sources):
        raise Mistake(f"this is not word for word from a file in {', '.join(QUOTABLE)}")


def check_link(page, link):
    file, _, anchor = link.partition("#")
    target = page.parent / file if file else page
    if not target.exists():
        raise Mistake(f"the link {link} leads nowhere")
    if anchor:
        headings = re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)
        if anchor not in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]:
            raise Mistake(f"{target.name} has no heading #{anchor}")


def check_commands(usage, script, flags):
    for words in simple_commands(script):
        usage.check_references(words)
        if flags:
            usage.check_flags(words)


def checks_of(page, usage, sources):
    """Triples of a place, a function and its arguments."""
    for block in blocks(page):
        if block.language in QUOTED:
            yield block.place, check_quotation, (block.text, sources)
        elif block.language in SHELL:
            for script, _ in block.commands():
                yield block.place, check_commands, (usage, script, bool(block.needs))
        elif block.language == "yaml":
            for words in re.findall(r"command: \[(.*)\]", block.text):
                yield block.place, check_commands, (usage, words.replace(",", ""), True)
    for place, span in find_in_prose(page, r"`([^`]+)`"):
        if re.match(r"(\w+=\S* )*(\./dev|xla_like|bazel|python3|mpirun|srun|bench/\S+) ", span):
            yield place, check_commands, (usage, span, True)
        elif " " not in span:
            yield place, usage.check_references, ([span],)
    for place, link in find_in_prose(
        page, r"(?<!`)\[[^]`]*(?:`[^`]*`[^]`]*)*\]\(((?!\w+:)[^ )]+)\)"
    ):
        yield place, check_link, (page, link)


def mistakes_in(chosen, usage):
    files = [file for pattern in QUOTABLE for file in usage.checkout.glob(pattern)]
    sources = [lines_of(file.read_text(errors="replace")) for file in files if file.is_file()]
    for page in chosen:
        for place, check, arguments in checks_of(page, usage, sources):
            try:
                check(*arguments)
            except Mistake as mistake:
                yield f"{place}: {mistake}"


def real_checkout():
    """Any path may be named, and runfiles hold only a few, as links."""
    return Path("dev").resolve().parent


def main():
    usage = Usage(real_checkout(), Path("xla_like/xla_like").absolute())
    mistakes = list(mistakes_in(pages(usage.checkout), usage))
    print(*mistakes, f"{len(mistakes)} mistakes", sep="\n")
    return 1 if mistakes else 0


if __name__ == "__main__":
    sys.exit(main())
