"""Writes an HLO computation line by line, beside each value's contents on every rank."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from case_folder import Array

TYPES: dict[str, Any] = {
    "pred": np.bool,
    "s4": ml_dtypes.int4,
    "bf16": ml_dtypes.bfloat16,
    "f8e4m3fn": ml_dtypes.float8_e4m3fn,
    "f8e5m2": ml_dtypes.float8_e5m2,
    "c64": np.complex64,
    "c128": np.complex128,
    **{f"f{bits}": np.dtype(f"f{bits // 8}") for bits in (16, 32, 64)},
    **{f"s{bits}": np.dtype(f"i{bits // 8}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"u{bits // 8}") for bits in (8, 16, 32, 64)},
}
TYPE_NAMES = {np.dtype(dtype): name for name, dtype in TYPES.items()}


def braces(items: Any) -> str:
    """Nested lists, as HLO spells them."""
    if isinstance(items, list | tuple | range):
        return "{" + ",".join(map(braces, items)) + "}"
    return str(items)


def tuple_of(shapes: Sequence[str]) -> str:
    return "(" + ", ".join(shapes) + ")"


def one_or_tuple(shapes: Sequence[str]) -> str:
    return shapes[0] if len(shapes) == 1 else tuple_of(shapes)


@dataclass(frozen=True, eq=False)
class Value:
    name: str
    shape: str
    data: Array  # Stacked over the ranks.

    @property
    def dims(self) -> tuple[int, ...]:
        return self.data.shape[1:]

    @property
    def type(self) -> str:
        return TYPE_NAMES[self.data.dtype]


class ModuleWriter:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self._numbers = np.random.default_rng(seed)
        grids = [(r, p) for r in range(1, 10) for p in range(1, 10) if 2 <= r * p <= 9]
        self.replicas, self.partitions = self.random.choice(grids)
        self.ranks = self.replicas * self.partitions
        self.parameters: list[Value] = []
        self._computations: list[str] = []
        self._lines: list[str] = []
        self._channels = 0

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def shuffled(self, count: int) -> list[int]:
        return self.random.sample(range(count), count)

    def new_channel(self) -> str:
        self._channels += 1
        return f"channel_id={self._channels}"

    def shape_of(self, data: Array) -> str:
        """Now and then with an unusual layout."""
        rank = data.ndim - 1
        layout = braces(self.shuffled(rank)) if rank > 1 and self.chance(0.3) else ""
        return f"{TYPE_NAMES[data.dtype]}[{','.join(map(str, data.shape[1:]))}]{layout}"

    def line(self, shape: str, operation: str) -> str:
        name = f"v{len(self._lines)}"
        self._lines.append(f"  {name} = {shape} {operation}\n")
        return name

    def add(self, data: Array, operation: str) -> Value:
        shape = self.shape_of(data)
        return Value(self.line(shape, operation), shape, data)

    def unpack(self, name: str, shapes: Sequence[str], arrays: Sequence[Array]) -> list[Value]:
        return [
            Value(self.line(shape, f"get-tuple-element({name}), index={index}"), shape, data)
            for index, (shape, data) in enumerate(zip(shapes, arrays, strict=True))
        ]

    def parameter(self, data: Array) -> Value:
        self.parameters.append(self.add(data, f"parameter({len(self.parameters)})"))
        return self.parameters[-1]

    def small_numbers(self, type_name: str, dims: Sequence[int]) -> Value:
        """A parameter whose sums and products are exact in f32, in any order."""
        data: Array = self._numbers.integers(-3, 4, (self.ranks, *dims))
        if type_name.startswith("c"):
            data = data + 1j * self._numbers.integers(-1, 2, data.shape)
        return self.parameter((data > 0 if type_name == "pred" else data).astype(TYPES[type_name]))

    def computation(self, body: str) -> str:
        name = f"f{len(self._computations)}_"
        self._computations.append(f"{name} {{\n{body}}}\n\n")
        return name

    def loop(self, start: Value, count: int, step: Callable[[Value], Value]) -> Value:
        """A while loop. `step` is called for each iteration, and makes the same random choices."""
        state = tuple_of(["s32[]", start.shape])
        counter = f"  p = {state} parameter(0)\n  i = s32[] get-tuple-element(p), index=0\n"
        outer, choices, data = self._lines, self.random.getstate(), start.data
        for _ in range(count):
            self._lines = [counter, f"  x = {start.shape} get-tuple-element(p), index=1\n"]
            self.random.setstate(choices)
            last = step(Value("x", start.shape, data))
            data = last.data
        following = self.line("s32[]", f"add(i, {self.line('s32[]', 'constant(1)')})")
        self.line(state, f"tuple({following}, {self.line(start.shape, f'copy({last.name})')})")
        body, self._lines = self.computation("".join(self._lines)), outer
        condition = self.computation(
            f"{counter}  n = s32[] constant({count})\n  more = pred[] compare(i, n), direction=LT\n"
        )
        first = self.line(state, f"tuple({self.line('s32[]', 'constant(0)')}, {start.name})")
        end = self.line(state, f"while({first}), condition={condition}, body={body}")
        return self.add(data, f"get-tuple-element({end}), index=1")

    def text(self, results: Sequence[Value]) -> str:
        shape = tuple_of([value.shape for value in results])
        root = f"  ROOT all = {shape} tuple({', '.join(value.name for value in results)})\n"
        header = f"replica_count={self.replicas}, num_partitions={self.partitions}"
        return (
            f"HloModule generated, {header}\n\n{''.join(self._computations)}"
            f"ENTRY main {{\n{''.join(self._lines)}{root}}}\n"
        )
