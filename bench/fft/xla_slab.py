"""Prints the microseconds that XLA:CPU takes for a slab transform: `xla_slab.py NAME`."""

import statistics
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from transforms import RANKS, Transform


def slab(x: jax.Array) -> jax.Array:
    x = jnp.fft.fftn(x, axes=range(1, x.ndim))
    x = jax.lax.all_to_all(x, "ranks", 1, 0, tiled=True)
    return jax.lax.all_to_all(jnp.fft.fft(x, axis=0), "ranks", 0, 1, tiled=True)


def main() -> None:
    transform = Transform(sys.argv[1])
    jax.config.update("jax_num_cpu_devices", RANKS)
    mesh, rows = Mesh(jax.devices(), ("ranks",)), PartitionSpec("ranks")
    program = jax.jit(jax.shard_map(slab, mesh=mesh, in_specs=rows, out_specs=rows))
    pairs = np.random.default_rng(1).random([*transform.lengths, 2], dtype=np.float32) - 0.5
    signal = pairs.view(np.complex64)[..., 0]
    x = jax.device_put(signal, NamedSharding(mesh, rows))
    seconds = []
    for _ in range(transform.repeats + 1):
        start = time.perf_counter()
        spectrum = program(x).block_until_ready()
        seconds.append(time.perf_counter() - start)
    # The spectrum's first row is that of the sum of the signal's rows.
    expected = np.fft.fftn(signal.sum(axis=0, dtype=np.complex128))
    if np.linalg.norm(np.asarray(spectrum)[0] - expected) > 1e-5 * np.linalg.norm(expected):
        sys.exit(f"XLA gave a wrong result for {transform.name}")
    print(1e6 * statistics.median(seconds[1:]))


if __name__ == "__main__":
    main()
