#!/usr/bin/python3 -B
"""Runs the manual's blocks, page by page, and every module in examples/."""

import argparse
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from markdown import NEEDS, Block, Mistake, blocks, pages
from scratch import Scratch


def verdict_on(block, scratch, have):
    try:
        block.validate()
        if missing := sorted(block.needs - have):
            return "SKIP", "; ".join(NEEDS[need] for need in missing)
        start = time.monotonic()
        return ("PASS", f"in {time.monotonic() - start:.1f} s") if scratch.run(block) else None
    except (Mistake, ValueError) as error:
        return "FAIL", str(error)


def run_page(root, page_blocks, have):
    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        scratch = Scratch(root, Path(folder), have)
        for block in page_blocks:
            if verdict := verdict_on(block, scratch, have):
                verdicts.append(verdict[0])
                print(f"{verdict[0]} {block.place} {verdict[1]}\n", end="", flush=True)
    return verdicts


def modules_not_shown(root, shown):
    """A block for each module in examples/ that no page's commands use."""
    scripts = "".join(
        b.text for page in shown for b in page if b.language != "text" and not b.needs
    )
    modules = [str(path.relative_to(root)) for path in sorted(root.glob("examples/**/*.hlo"))]
    return [
        Block(name, "sh", f"xla_like run {name}\n", {}) for name in modules if name not in scripts
    ]


def main():
    parser = argparse.ArgumentParser(prog="./dev test-docs", description=__doc__)
    parser.add_argument(
        "--have",
        action="append",
        default=[],
        choices=sorted(set(NEEDS) - {"cluster"}),
        help="also run the blocks that need this",
    )
    parser.add_argument("pages", nargs="*", type=Path, help="default: all")
    arguments = parser.parse_args()
    root = Path.cwd()
    work = [blocks(page) for page in arguments.pages or pages(root)]
    if not arguments.pages:
        work.append(modules_not_shown(root, work))
    with ThreadPoolExecutor(2) as pool:
        results = pool.map(
            lambda page: run_page(root, page, set(arguments.have)), filter(None, work)
        )
        counts = Counter(verdict for page in results for verdict in page)
    print(f"{counts['PASS']} passed, {counts['FAIL']} failed, {counts['SKIP']} skipped")
    return 1 if counts["FAIL"] or not counts else 0


if __name__ == "__main__":
    sys.exit(main())
