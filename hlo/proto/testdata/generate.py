"""Writes the two protos of this folder. They were made with jax 0.12.2."""

import shutil
import tempfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

P: Any = jax.sharding.PartitionSpec


def step() -> Any:
    """Rank r gives the running sums of (r + 1) * [0, 1, ..., 11], added over its pair."""
    scaled = np.arange(12, dtype=np.int32) * (jax.lax.axis_index(("a", "b")) + 1)
    return jax.lax.psum(jnp.cumsum(scaled), "b")


def main() -> None:
    here = Path(__file__).parent
    jax.config.update("jax_num_cpu_devices", 4)
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    mesh = jax.sharding.Mesh(np.reshape(jax.devices(), (2, 2)), ("a", "b"))
    mapped = jax.shard_map(step, mesh=mesh, in_specs=(), out_specs=P("a"))
    traced = jax.jit(mapped).trace()
    module: Any = traced.lower(lowering_platforms=("cuda",)).compiler_ir("hlo")
    (here / "lowered_for_gpu.pb").write_bytes(module.as_serialized_hlo_module_proto())
    with tempfile.TemporaryDirectory() as folder:
        traced.lower().compile({"xla_dump_to": folder, "xla_dump_hlo_as_proto": True})
        shutil.copy(max(Path(folder).glob("*after_optimizations.hlo.pb")), here / "dumped.hlo.pb")


if __name__ == "__main__":
    main()
