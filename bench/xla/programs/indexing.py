"""Gathers, scatters, sorts and reshuffles."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental import sparse
from program import P, Program, integers, normal, on_each_device


def fancy_indexing() -> Program:
    def f(x: Any, i: Any) -> Any:
        window = jax.vmap(lambda plane, at: lax.dynamic_slice(plane, (at, at), (2, 3)))
        return (
            *(x[i], x[:, i, i], x[i, :, i[::-1]], x[i[:, None], i], x[..., i.astype(jnp.int8)]),
            *(x.at[i].get(mode="fill"), jnp.take(x, i, 2, mode="wrap"), window(x, i[:5])),
            *(x[::-2, 1::3, None], x[i[0]], x[i[:0]], jnp.diagonal(x, 1, 0, 2)),
            jax.vmap(jax.vmap(lambda row, at: row[at]))(x, jnp.tile(i, (5, 6, 1))),
        )

    return on_each_device(f, normal(5, 6, 7), integers(-8, 9, 9))


def indexed_updates() -> Program:
    def f(x: Any, i: Any, v: Any) -> Any:
        distinct = jnp.argsort(i)[:4]
        return (
            *(x.at[i].add(v), x.at[i].max(v), x.at[i].min(v, mode="clip"), x.at[i].multiply(v)),
            *(x.at[distinct].set(v[:4]), x.at[:, distinct].apply(jnp.sin), x.at[1::2, 2].set(7)),
            jax.vmap(lambda row, at: row.at[at].add(1))(v, i),
            jax.vmap(lambda row, at: lax.dynamic_update_slice(row, v[0, :2], (at,)))(v, i),
            jax.grad(lambda y: (y[i] * v).sum())(x),
            *(jnp.zeros(7, bool).at[i].set(True), jax.ops.segment_max(i, i % 3, 4)),
        )

    return on_each_device(f, normal(6, 5), integers(-7, 8, 9), normal(9, 5))


def sorting() -> Program:
    def f(x: Any, n: Any) -> Any:
        odd = x.at[0, :4].set(jnp.array([jnp.nan, -0.0, 0.0, -jnp.inf]))
        return (
            *(jnp.sort(odd), jnp.argsort(odd, 1), jnp.argsort(n, 0, descending=True)),
            *(lax.sort((n, x, n > 2), 1, num_keys=2), jnp.lexsort(n), lax.top_k(n, 4)),
            *(lax.top_k(x.astype(jnp.bfloat16), 3), jnp.searchsorted(jnp.sort(x[1]), x[2])),
            *(jnp.unique(n, size=7, return_counts=True), jnp.nonzero(n > 3, size=20)),
            *(jnp.partition(x[3], 5), jnp.isin(n, n[0, :2])),
        )

    return on_each_device(f, normal(4, 33), integers(0, 6, 4, 33))


def padding_and_tiling() -> Program:
    def f(x: Any, n: Any) -> Any:
        modes = ("edge", "reflect", "wrap", "symmetric", "linear_ramp", "mean")
        return (
            [jnp.pad(x, ((1, 2), (4, 0), (0, 7)), mode) for mode in modes],
            lax.pad(x, 9.0, ((-1, 2, 1), (1, -2, 2), (-2, -1, 0))),
            *(
                jnp.roll(x, n[0], 2),
                jnp.rot90(x, axes=(0, 2)),
                jnp.tril(x, 1),
                jnp.tile(x, (2, 1, 2)),
            ),
            *(jnp.repeat(x, n, 0, total_repeat_length=9), lax.reshape(x, (10, 6), (2, 0, 1))),
            *(lax.select_n(n % 3, *x[:, :3, 0]), lax.optimization_barrier(x.T), x[:0].sum(0)),
        )

    return on_each_device(f, normal(3, 4, 5), integers(1, 4, 3))


def custom_reductions() -> Program:
    def f(x: Any, n: Any) -> Any:
        def extremes(a: Any, b: Any) -> Any:
            return jnp.minimum(a[0], b[0]), jnp.maximum(a[1], b[1]), a[2] ^ b[2]

        operands, starts = (x, x, n), (np.float32(np.inf), np.float32(-np.inf), np.int32(0))
        return (
            [lax.reduce(operands, starts, extremes, axes) for axes in ((0,), (0, 2), (0, 1, 2))],
            lax.reduce_window(operands, starts, extremes, (2, 1, 3), (1, 2, 2), "SAME"),
            *(lax.reduce(x, 0.0, jnp.hypot, (1,)), jnp.bitwise_or.reduce(n, 2), jnp.gcd(n, 60)),
        )

    return on_each_device(f, normal(4, 5, 19), integers(0, 999, 4, 5, 19))


def graph_network() -> Program:
    def f(nodes: Any, senders: Any, receivers: Any) -> Any:
        def energy(nodes: Any) -> Any:
            scores = (nodes[senders] * nodes[receivers]).sum(1)
            shares = jnp.exp(scores - jax.ops.segment_max(scores, receivers, 12)[receivers])
            messages = jax.ops.segment_sum(shares[:, None] * nodes[senders], receivers, 12)
            return jnp.tanh(messages).sum()

        edges = sparse.BCOO((jnp.ones(30), jnp.stack([senders, receivers], 1)), shape=(12, 12))
        return jax.grad(energy)(nodes), edges @ nodes

    edges = [(integers(0, 12, 30, seed=seed), P("i")) for seed in (0, 1)]
    return Program(f, [(normal(12, 4), P("i")), *edges], P("i"), {"i": 3}, "jit")


def game_of_life() -> Program:
    def f(board: Any) -> Any:
        def step(board: Any, _: Any) -> Any:
            around = sum(jnp.roll(board, (a, b), (0, 1)) for a in (-1, 0, 1) for b in (-1, 0, 1))
            return ((around == 3) | (board == 1) & (around == 4)).astype(board.dtype), None

        return lax.scan(step, board, length=5)[0]

    spec = P("a", "b")
    return Program(
        f, [(integers(0, 2, 12, 20, dtype=np.uint8), spec)], spec, {"a": 2, "b": 4}, "jit"
    )
