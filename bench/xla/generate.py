"""Writes random modules of collectives as cases for `xla_like test`, with results from NumPy."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

import collective_model as model
import numpy as np
from case_folder import Case
from module_writer import TYPES, ModuleWriter, Value, braces

MAX_ELEMENTS = 400_000
MAX_STEPS = 6
REDUCTION_MODE_KINDS = ("all-reduce", "all-gather", "reduce-scatter", "all-reduce, slice")
LANE_MODE_KINDS = ("all-to-all", "tuple all-to-all", "broadcast", "permute", "send, recv", "ragged")
SHAPE_KEEPING_KINDS = ("all-reduce", "all-to-all", "broadcast", "permute", "send, recv")
VARIADIC_KINDS = ("all-reduce", "all-gather", "reduce-scatter", "permute")


class RandomModule:
    """Each step feeds earlier values, reshuffled, to one collective."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._module = ModuleWriter(seed)
        self._random = self._module.random
        self._type = self._random.choice([*TYPES, "f32", "f32", "f32", "bf16"])
        self._unused: list[Value] = []
        self._used: list[Value] = []

    def case(self) -> Case:
        module = self._module
        for _ in range(self._random.randint(1, MAX_STEPS)):
            results = self._collective()
            self._unused += [self._reshuffled(value) for value in results]
        results = self._unused + [value for value in self._used if module.chance(0.15)]
        return Case(
            about=f"random collectives, seed {self._seed}",
            hlo=module.text(results),
            arguments=[value.data for value in module.parameters],
            results=[value.data for value in results],
            replicas=module.replicas,
            partitions=module.partitions,
            oracle="numpy",
        )

    def _collective(self) -> list[Value]:
        module = self._module
        kind = self._random.choice(REDUCTION_MODE_KINDS + LANE_MODE_KINDS)
        groups = (model.lane_groups if kind in LANE_MODE_KINDS else model.reduction_groups)(module)
        divisor = (
            groups.size if kind in ("reduce-scatter", "all-reduce, slice", "all-to-all") else 1
        )
        values = [self._operand(divisor)]
        axis = self._random.choice(self._divisible_axes(values[0], divisor))
        if kind in VARIADIC_KINDS and module.chance(0.3):
            values.append(module.small_numbers(self._type, values[0].dims))
        steps: dict[str, Callable[[], list[Value]]] = {
            "all-reduce": lambda: model.all_reduce(module, values, groups),
            "all-gather": lambda: model.all_gather(module, values, groups, axis),
            "reduce-scatter": lambda: model.reduce_scatter(module, values, groups, axis),
            "all-reduce, slice": lambda: model.own_slice(
                module, model.all_reduce(module, values, groups)[0], groups, axis
            ),
            "all-to-all": lambda: model.all_to_all(module, values[0], groups, axis),
            "tuple all-to-all": lambda: model.tuple_all_to_all(
                module, self._alike(values[0], groups.size), groups
            ),
            "broadcast": lambda: model.collective_broadcast(module, values[0]),
            "permute": lambda: model.collective_permute(module, values),
            "send, recv": lambda: model.send_and_recv(module, values[0]),
            "ragged": lambda: model.ragged_all_to_all(module, values[0]),
        }
        if kind not in SHAPE_KEEPING_KINDS or values[1:] or module.chance(0.7):
            return steps[kind]()

        def step(value: Value) -> Value:
            values[0] = value
            return steps[kind]()[0]

        return [module.loop(values[0], self._random.randint(1, 3), step)]

    @staticmethod
    def _divisible_axes(value: Value, divisor: int) -> list[int]:
        return [axis for axis, size in enumerate(value.dims) if size % divisor == 0]

    def _alike(self, value: Value, count: int) -> list[Value]:
        def another() -> Value:
            fresh = self._module.small_numbers(self._type, value.dims)
            return value if self._module.chance(0.2) else fresh

        return [value] + [another() for _ in range(count - 1)]

    def _operand(self, divisor: int) -> Value:
        """An earlier value or a new parameter, with a dimension that `divisor` divides."""
        fitting = [
            value
            for value in self._unused + self._used * self._module.chance(0.3)
            if self._divisible_axes(value, divisor) and value.data.size < MAX_ELEMENTS
        ]
        value = self._random.choice(fitting) if fitting else self._new_parameter(divisor)
        self._unused = [other for other in self._unused if other is not value]
        self._used.append(value)
        return self._reshuffled(value, divisor)

    def _new_parameter(self, divisor: int) -> Value:
        sizes = (0, *(1, 2, 3, 4, 5, 7) * 5)
        dims = [self._random.choice(sizes) for _ in range(self._random.randint(1, 4))]
        if self._module.chance(0.3):
            dims[self._random.randrange(len(dims))] *= MAX_ELEMENTS // 40 // (math.prod(dims) + 1)
        dims[self._random.randrange(len(dims))] *= divisor
        return self._module.small_numbers(self._type, dims)

    def _reshuffled(self, value: Value, divisor: int = 1) -> Value:
        """Through the local operations that passes fold into a collective, or through none."""
        module = self._module
        while module.chance(0.4):
            data, axis = value.data, self._random.randrange(len(value.dims))
            order = module.shuffled(len(value.dims))
            merged = (*data.shape[:-2], data.shape[-2] * data.shape[-1])
            options = [
                (data, "copy({})", ""),
                (data.transpose(0, *np.add(order, 1)), "transpose({})", braces(order)),
                (np.flip(data, axis + 1), "reverse({})", braces([axis])),
                (np.concatenate([data] * 2, axis + 1), "concatenate({0}, {0})", braces([axis])),
            ]
            if data.ndim > 2:
                options.append((data.reshape(merged), "reshape({})", ""))
            if value.dims[-1] % (2 * divisor) == 0:
                options.append(
                    (data.reshape(*data.shape[:-1], 2, data.shape[-1] // 2), "reshape({})", "")
                )
            data, call, dimensions = self._random.choice(options)
            suffix = f", dimensions={dimensions}" if dimensions else ""
            value = module.add(np.ascontiguousarray(data), call.format(value.name) + suffix)
        return value


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/xla/run generate", description=__doc__)
    parser.add_argument("folder", type=Path, help="gets a folder for each case")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--first_seed", type=int, default=0)
    options = parser.parse_args()
    for seed in range(options.first_seed, options.first_seed + options.count):
        RandomModule(seed).case().write(options.folder / f"seed_{seed:05}")


if __name__ == "__main__":
    main()
