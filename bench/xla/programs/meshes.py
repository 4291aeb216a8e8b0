"""Collectives on odd meshes, and the other ways to split a program."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import checkify
from program import P, Program, integers, normal, on_each_device, ring, weights


def three_axes() -> Program:
    def f(x: Any) -> Any:
        return (
            *(lax.psum(x, ("c", "a")), lax.all_gather(x, ("c", "b"), axis=2, tiled=True)),
            lax.psum_scatter(x, ("b", "a"), scatter_dimension=1, tiled=True),
            *(lax.all_to_all(x, ("a", "c"), 2, 1, tiled=True), lax.pmin(x > 0, "b")),
            lax.ppermute(x, ("a", "c"), [(0, 3), (3, 1)]) + lax.axis_index(("b", "c")),
        )

    spec = P(("b", "c", "a"))
    return Program(f, [(normal(16, 4, 8), spec)], spec, {"a": 2, "b": 2, "c": 2})


def summa() -> Program:
    def f(a: Any, b: Any) -> Any:
        def loss(a: Any, b: Any) -> Any:
            rows = lax.all_gather(a, "y", axis=1, tiled=True)
            return jnp.sin(rows @ lax.all_gather(b, "x", tiled=True)).sum()

        return jax.grad(loss, (0, 1))(a, b)

    spec = P("x", "y")
    return Program(f, [(normal(9, 12), spec), (weights(12, 10), spec)], spec, {"x": 3, "y": 2})


def index_groups() -> Program:
    def f(x: Any) -> Any:
        groups = [[4, 0, 2], [1, 5, 3]]
        return (
            lax.pmax(x, "i", axis_index_groups=groups),
            lax.all_gather(x, "i", axis=1, axis_index_groups=groups),
            lax.all_to_all(x, "i", 0, 1, axis_index_groups=groups),
            lax.psum_scatter(x, "i", axis_index_groups=groups),
            lax.pshuffle(x, "i", [2, 0, 1, 5, 4, 3]),
        )

    return on_each_device(f, integers(-99, 99, 3, 5, dtype=np.int16), devices=6)


def pmap_training() -> Program:
    def f(w: Any, x: Any) -> Any:
        loss, g = jax.value_and_grad(lambda w: jax.nn.softplus(x @ w).mean())(w)
        return w - lax.pmean(g, "i"), lax.all_gather(loss, "i"), lax.axis_index("i")

    arguments = [(weights(5, 6, 3), P("i")), (normal(5, 4, 6), P("i"))]
    return Program(f, arguments, P("i"), {"i": 5}, "pmap")


def sequence_parallel_attention() -> Program:
    def f(q: Any, k: Any, v: Any) -> Any:
        by_head = (lax.all_to_all(x, "i", 2, 1, tiled=True) for x in (q, k, v))
        mixed = jax.nn.dot_product_attention(*by_head, local_window_size=(3, 1))
        return lax.all_to_all(mixed, "i", 1, 2, tiled=True)

    arguments = [
        (normal(2, 12, heads, 4, seed=i), P(None, "i")) for i, heads in enumerate((6, 3, 3))
    ]
    return Program(f, arguments, P(None, "i"), {"i": 3})


def prefix_sum_across_devices() -> Program:
    def f(x: Any) -> Any:
        local = jnp.cumsum(x)
        total = local[-1]
        for distance in (1, 2, 4):
            total = total + lax.ppermute(total, "i", ring(7, distance)[:-distance])
        return local + total - local[-1]

    return Program(
        f, [(integers(0, 1 << 40, 91, dtype=np.uint64), P("i"))], P("i"), {"i": 7}, x64=True
    )


def uneven_shards() -> Program:
    def f(x: Any) -> Any:
        y = x[1:-1, 2:]
        spectrum = jnp.abs(jnp.fft.rfft(y, axis=0))
        return jnp.sort(y, 0), jnp.cumsum(y, 0), y.argmax(0), y.T @ y, y.reshape(-1)[::-3], spectrum

    return Program(f, [(normal(15, 7), P("i"))], P(), {"i": 5}, "jit")


def replicated_and_unused() -> Program:
    def f(x: Any, _: Any, scale: Any, empty: Any) -> Any:
        total = lax.psum(x.sum(), "a") * scale
        return x, x, total, jnp.arange(3), lax.psum(empty, "b"), scale

    arguments = [(normal(4, 3), P("a")), (normal(6), P("b")), (normal(), P()), (normal(0, 3), P())]
    return Program(f, arguments, (P("a"), P("a", "b"), P(), P(), P(), P()), {"a": 2, "b": 3})


def two_manual_regions() -> Program:
    """A step that is sharded by hand in two places, with XLA left to partition the rest."""

    def f(x: Any, w: Any) -> Any:
        mesh = jax.sharding.Mesh(np.array(jax.devices()[:4]), ("i",))
        by_rows = jax.shard_map(mesh=mesh, in_specs=P("i"), out_specs=P("i"))
        shifted = by_rows(lambda x: lax.ppermute(x, "i", ring(4)))(x)
        columns = jax.sharding.NamedSharding(mesh, P(None, "i"))
        hidden = lax.with_sharding_constraint(jnp.tanh(shifted @ w), columns)
        return by_rows(lambda h: h - lax.pmean(h, "i"))(hidden)

    return Program(f, [(normal(8, 6), P("i")), (weights(6, 12), P())], P("i"), {"i": 4}, "jit")


def one_device() -> Program:
    def f(x: Any) -> Any:
        return jax.jacfwd(lambda v: jax.nn.softmax(v * x[0]))(x[1]), jnp.convolve(x[0], x[1, :3])

    return Program(f, [(normal(2, 9), P())], P(), {"i": 1}, "jit")


def guarded_step() -> Program:
    """Values that never leave the devices: a mutable reference, and assertions as data."""

    def f(x: Any) -> Any:
        def body(x: Any) -> Any:
            total = jax.new_ref(jnp.zeros(3))
            for row in range(2):
                total[row:] += x[row, row:]
            checkify.check(x.min() > -2, "too low")
            return jax.freeze(total)

        error, total = checkify.checkify(body)(x)
        return total, list(error._pred.values()), lax.psum(jax.named_call(jnp.sin)(x), "i")

    return on_each_device(f, normal(2, 3), devices=4)


def pmap_on_constants() -> Program:
    def f(x: Any) -> Any:
        table = jnp.asarray(normal(40, 3))
        return lax.all_to_all(table[x], "i", 0, 0), lax.psum(x.astype(jnp.float16), "i"), 3

    return Program(f, [(integers(0, 40, 8, 8), P("i"))], P("i"), {"i": 8}, "pmap")


def nested_manual_axes() -> Program:
    """One axis is sharded by hand, and the other by XLA."""

    def f(x: Any, w: Any) -> Any:
        mesh = jax.sharding.Mesh(np.reshape(jax.devices()[:6], (2, 3)), ("a", "b"))
        return jax.shard_map(
            lambda x, w: lax.psum(jnp.tanh(x @ w), "a"),
            mesh=mesh,
            in_specs=(P("a"), P()),
            out_specs=P(),
            axis_names={"a"},
        )(x, w)

    arguments = [(normal(4, 9), P("a", "b")), (weights(9, 6), P("b"))]
    return Program(f, arguments, P(None, "b"), {"a": 2, "b": 3}, "jit")
