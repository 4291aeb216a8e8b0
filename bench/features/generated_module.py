"""A long random program on small arrays, with NumPy's result for it."""

import functools
import random

import numpy as np
from case_folder import Array, Case
from feature import RANKS

SIDE = 13
SHAPE = f"f32[{SIDE},{SIDE}]"
PREAMBLE = f"""HloModule generated, replica_count={RANKS}
sum {{
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}}
ENTRY main {{
  scalar = f32[] constant(0.5)
  half = {SHAPE} broadcast(scalar), dimensions={{}}
  v0 = {SHAPE} parameter(0)
  v1 = {SHAPE} parameter(1)
"""


class Writer:
    """No step enlarges a difference, so rounding errors do not build up."""

    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        x, w = np.random.default_rng(seed).uniform(-1, 1, (2, RANKS, SIDE, SIDE)).astype(np.float32)
        self.values: list[Array] = [x, w / SIDE]
        self.lines: list[str] = []

    def add(self, operation: str, value: Array) -> None:
        self.lines.append(f"  v{len(self.values)} = {SHAPE} {operation}\n")
        self.values.append(value)

    def halve(self) -> None:
        self.add(f"multiply(v{len(self.values) - 1}, half)", self.values[-1] / 2)

    def step(self) -> None:
        last = len(self.values) - 1
        # Most operands are recent, and some are as far back as a residual connection reaches.
        other = max(0, last - self.random.randint(1, self.random.choice((8, 8, 8, 500))))
        a, b = self.values[last], self.values[other]
        kind = self.random.randrange(16)
        if kind == 0:
            self.add(f"all-reduce(v{last}), replica_groups={{}}, to_apply=sum", a + a[::-1])
            self.halve()
        elif kind == 1:
            numbers = "lhs_contracting_dims={1}, rhs_contracting_dims={0}"
            self.add(f"dot(v{last}, v1), {numbers}", a @ self.values[1])
        elif kind == 2:
            self.add(f"transpose(v{last}), dimensions={{1,0}}", a.swapaxes(1, 2))
        elif kind == 3:
            self.add(f"reverse(v{last}), dimensions={{0}}", a[:, ::-1])
        elif kind < 7:
            self.add(f"tanh(v{last})", np.tanh(a))
        elif kind < 10:
            self.add(f"maximum(v{last}, v{other})", np.maximum(a, b))
        else:
            other = other if kind < 14 else 0
            self.add(f"subtract(v{last}, v{other})", a - self.values[other])
            self.halve()


@functools.cache
def generate(seed: int, instructions: int) -> Case:
    writer = Writer(seed)
    while len(writer.values) < instructions:
        writer.step()
    hlo = PREAMBLE + "".join(writer.lines) + "}\n"
    return Case("generated", hlo, writer.values[:2], writer.values[-1:], RANKS, 1, 1e-4, "numpy")
