#!/usr/bin/python3 -B
"""Shows that the tests of the manual notice each kind of mistake."""

import contextlib
import io
import tempfile
import unittest
from pathlib import Path

from commands_test import run_page
from markdown import blocks
from references_test import mistakes_in, real_checkout
from usage import Usage


def fence(language, text, mark=""):
    return (mark and f"<!-- {mark} -->\n") + f"```{language}\n{text}\n```\n"


class CheckerTest(unittest.TestCase):
    def page(self, text):
        page = Path(self.enterContext(tempfile.TemporaryDirectory()), "page.md")
        page.write_text(text)
        return page

    def test_blocks_get_their_verdicts(self):
        cases = [
            (fence("sh", "export A=1; mkdir b; cd b"), "PASS"),
            (fence("console", "$ echo $A ${PWD##*/} in 3.5 ms, x y\n1 b in 20 us, ..."), "PASS"),
            (fence("console", "$ echo 60\n6"), "FAIL"),
            (fence("console", "$ echo a b\nb\na"), "FAIL"),
            (fence("sh", "false\ntrue"), "FAIL"),
            (fence("sh", "true", "fails"), "FAIL"),
            (fence("sh", "false", "needs: gpu"), "SKIP"),
            (fence("sh", "true", "needs: luck"), "FAIL"),
            (fence("", "anything"), "FAIL"),
            (fence("text", "xla_like run a.hlo"), "FAIL"),
            (fence("hlo", "HloModule m\nENTRY e { ROOT r = f32[] add(a, b) }"), "FAIL"),
            (fence("textproto", "colour: 3"), "FAIL"),
            (fence("json", "{1}"), "FAIL"),
            (fence("python", "assert False"), "FAIL"),
        ]
        page = self.page("\n".join(text for text, _ in cases))
        with contextlib.redirect_stdout(io.StringIO()):
            verdicts = run_page(Path.cwd(), blocks(page), have=set())
        self.assertEqual(verdicts, [verdict for _, verdict in cases])

    def test_wrong_references_are_found(self):
        usage = Usage(real_checkout(), Path("xla_like/xla_like").absolute())
        for text in [
            "`xla_like walk`",
            "`xla_like run MODULE --rank 2`",
            "`./dev xla_like run MODULE --backend carrier_pigeon`",
            "`./dev publish`",
            "`./dev bench --no_such_flag`",
            "`bench/xla/run record cases --no_such_flag`",
            "`./dev test //core:no_such_test`",
            "`examples/absent.hlo`",
            "[a](absent.md)",
            "# Title\n[a](#other)",
            fence("cpp", "int Invented();"),
            fence("sh", "srun -n 4 xla_like run a.hlo --output b  # Why.", "needs: slurm"),
        ]:
            with self.subTest(text):
                self.assertEqual(len(list(mistakes_in([self.page(text)], usage))), 1)


if __name__ == "__main__":
    unittest.main()
