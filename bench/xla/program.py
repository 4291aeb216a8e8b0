"""A JAX program on a mesh of host devices, and the HLO that it gives."""

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import jax
import numpy as np
from case_folder import Array, Case
from jax.sharding import Mesh, NamedSharding

# `compile().as_text()`, the dump after SPMD partitioning, and `lower().as_text("hlo")`.
FORMS = ("compiled", "partitioned", "lowered")
# The same as HloModuleProto, and the HloProto that XLA dumps before and after its passes.
PROTO_FORMS = ("compiled_proto", "lowered_proto", "dumped_before", "dumped_after")

P: Any = jax.sharding.PartitionSpec


def normal(*shape: int, scale: float = 1.0, dtype: Any = np.float32, seed: int = 0) -> Array:
    """Seeded by the shape too, so that a program's arrays differ from one another."""
    values = np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)
    return np.asarray(values * scale).astype(dtype)


def weights(*shape: int, dtype: Any = np.float32, seed: int = 0) -> Array:
    """Scaled so that a product with the second last dimension stays near 1."""
    return normal(*shape, scale=shape[-2] ** -0.5, dtype=dtype, seed=seed)


def integers(low: int, high: int, *shape: int, dtype: Any = np.int32, seed: int = 0) -> Array:
    return np.random.default_rng([seed, *shape]).integers(low, high, shape).astype(dtype)


def ring(size: int, step: int = 1) -> list[tuple[int, int]]:
    return [(i, (i + step) % size) for i in range(size)]


@dataclass(frozen=True)
class Program:
    """`function` takes arrays and returns one or a tuple of them.

    Under "shard_map" and "pmap" it sees one device's arrays; under "jit" it sees whole ones, and
    XLA partitions it.
    """

    function: Callable[..., Any]
    arguments: Sequence[tuple[Array, Any]]  # Each whole array, with its PartitionSpec.
    out_specs: Any
    mesh: Mapping[str, int] = field(default_factory=lambda: {"i": 2})
    style: Literal["shard_map", "pmap", "jit"] = "shard_map"
    donate: tuple[int, ...] = ()
    tolerance: float = 1e-4
    x64: bool = False

    @property
    def num_devices(self) -> int:
        return math.prod(self.mesh.values())

    def has_form(self, form: str) -> bool:
        if form == "partitioned":
            return self.num_devices > 1
        is_compiled = form in ("compiled", "compiled_proto", "dumped_after")
        return is_compiled or self.style != "jit" or self.num_devices == 1


def on_each_device(
    function: Callable[..., Any], *arrays: Array, devices: int = 2, **options: Any
) -> Program:
    """Runs `function` on every device, with the elements of `arrays` rolled by its number."""

    def body(*slices: Any) -> Any:
        results = function(*(each[0] for each in slices))
        return jax.tree.map(lambda result: result[None], results)

    arguments = [(np.stack([np.roll(a, i) for i in range(devices)]), P("i")) for a in arrays]
    return Program(body, arguments, P("i"), {"i": devices}, **options)


class Compiled:
    """A program compiled by XLA:CPU."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._devices = jax.devices()[: program.num_devices]
        self._mesh = Mesh(
            np.reshape(self._devices, tuple(program.mesh.values())), tuple(program.mesh)
        )
        self._lowered = self._transformed().lower(*self.place_arguments())
        self.executable = self._lowered.compile()

    def _transformed(self) -> Any:
        program = self._program
        function = program.function
        if program.style == "pmap":
            return jax.pmap(function, *program.mesh, devices=self._devices)
        if program.style == "shard_map":
            function = jax.shard_map(
                function,
                mesh=self._mesh,
                in_specs=tuple(spec for _, spec in program.arguments),
                out_specs=program.out_specs,
                check_vma=False,
            )
        return jax.jit(
            function,
            out_shardings=jax.tree.map(lambda s: NamedSharding(self._mesh, s), program.out_specs),
            donate_argnums=program.donate,
            keep_unused=True,
        )

    def place_arguments(self) -> list[jax.Array]:
        return [
            jax.make_array_from_callback(
                array.shape, NamedSharding(self._mesh, spec), array.copy().__getitem__
            )
            for array, spec in self._program.arguments
        ]

    def text(self, form: str) -> str:
        if form == "compiled" and "constant({...})" not in self.executable.as_text():
            return str(self.executable.as_text())
        if form == "lowered":
            return str(self._lowered.as_text("hlo"))
        stage = "optimizations" if form == "compiled" else "spmd-partitioning.*"
        options = {"xla_dump_hlo_pass_re": "spmd-partitioning", "xla_dump_large_constants": True}
        return self._dumped(f"*after_{stage}.txt", options).decode()

    def proto(self, form: str) -> bytes:
        if form.startswith("dumped_"):
            pattern = f"*{form.removeprefix('dumped_')}_optimizations.hlo.pb"
            return self._dumped(pattern, {"xla_dump_hlo_as_proto": True})
        if form == "lowered_proto":
            module = self._lowered.compiler_ir("hlo")
        else:
            module = self.executable.runtime_executable().hlo_modules()[0]
        return bytes(module.as_serialized_hlo_module_proto())

    def _dumped(self, pattern: str, options: Mapping[str, object]) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self._lowered.compile({"xla_dump_to": folder, **options})
            return max(Path(folder).glob(pattern)).read_bytes()

    def peak_bytes(self) -> int:
        """What XLA plans for one device."""
        plan = self.executable.memory_analysis()
        held = plan.argument_size_in_bytes + plan.output_size_in_bytes - plan.alias_size_in_bytes
        return int(held + plan.temp_size_in_bytes)

    def case(self, about: str, form: str) -> Case:
        """Runs the program, for its results."""
        results = jax.tree.leaves(self.executable(*self.place_arguments()))
        return Case(
            about=about,
            hlo=self.proto(form) if form in PROTO_FORMS else self.text(form),
            arguments=[self._stacked(array) for array in self.place_arguments()],
            results=[self._stacked(array) for array in results],
            partitions=len(self._devices),
            tolerance=self._program.tolerance,
        )

    def _stacked(self, array: jax.Array) -> Array:
        shards = {shard.device: np.asarray(shard.data) for shard in array.addressable_shards}
        return np.stack([shards[device] for device in self._devices])
