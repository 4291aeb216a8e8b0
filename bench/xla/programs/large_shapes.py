"""Programs whose arrays span many tiles and threads, with sizes that divide nothing evenly."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from program import P, Program, integers, normal, on_each_device, weights


def _alone(function: Any, *arrays: Any, **options: Any) -> Program:
    """On one device, whose kernels then get all the cores."""
    return Program(function, [(a, P()) for a in arrays], P(), {"i": 1}, "jit", **options)


def large_products() -> Program:
    def f(a: Any, b: Any, c: Any) -> Any:
        half = lax.dot(a.astype(jnp.bfloat16), b.astype(jnp.bfloat16), preferred_element_type="f4")
        return (
            *(a @ b, b.T @ a.T, a @ b[:, 0], a[0] @ b, a[:3] @ b, a @ b[:, :3], a[0] @ a[1] / 30),
            *(half, jnp.einsum("bik,bjk->jbi", c, c) / 9, a.T[:70] @ a[:, 5:90] / 20),
            *((a + 1j * a[::-1])[:99] @ b[:, :77].astype(jnp.complex64), a.astype(jnp.float64) @ b),
        )

    return _alone(f, normal(397, 1031), weights(1031, 263), normal(5, 67, 129), x64=True)


def large_reductions() -> Program:
    def f(x: Any) -> Any:
        every = ((0,), (1,), (2,), (0, 1), (0, 2), (1, 2), (0, 1, 2))
        flat = x.reshape(-1, 3)
        return (
            [(x.mean(axes), (x * x).max(axes), (x > 4).any(axes)) for axes in every],
            [(x.argmax(axis), jnp.cumsum(x, axis)[::9] / 30) for axis in range(3)],
            *(flat.mean(0), flat.min(1), x.argmin(), jax.nn.softmax(x, 1)[:3], (x > 0).sum()),
        )

    return _alone(f, normal(37, 131, 99))


def large_movement() -> Program:
    def f(x: Any, bytes_: Any, i: Any) -> Any:
        return (
            *(x.transpose(2, 0, 1), x.transpose(1, 0, 2) + 1, bytes_.T, bytes_[::-1, ::3]),
            *(jnp.pad(x, 1, "wrap")[2:, :-2], jnp.concatenate([x[..., 1:], -x], 2), bytes_[i]),
            *(x[:, i % 131][:5], jnp.zeros((701, 99)).at[i].add(x[0][i % 131])),
            *(jnp.sort(x[:9].ravel()), jnp.argsort(bytes_[:90], 1), lax.top_k(x[:20], 7)),
        )

    x, bytes_ = normal(29, 131, 99), integers(0, 256, 701, 1003, dtype=np.uint8)
    return _alone(f, x, bytes_, integers(0, 701, 900))


def large_convolution() -> Program:
    def f(x: Any, w: Any) -> Any:
        def net(x: Any, w: Any) -> Any:
            y = lax.conv_general_dilated(x, w, (1, 1), "SAME", None, None, ("NHWC", "HWIO", "NHWC"))
            return lax.reduce_window(y, 0.0, lax.add, (1, 2, 2, 1), (1, 2, 2, 1), "VALID") / 4

        value, pull_back = jax.vjp(net, x, w)
        return value, pull_back(jnp.sin(value) / 9)

    return _alone(f, normal(3, 45, 37, 19), normal(3, 3, 19, 41, scale=0.07))


def large_exchange() -> Program:
    def f(x: Any) -> Any:
        def step(_: Any, x: Any) -> Any:
            columns = lax.all_to_all(jnp.tanh(x), "i", 1, 0, tiled=True)
            x = lax.all_to_all(columns[::-1], "i", 0, 1, tiled=True) + lax.pmean(x, "i")
            part = lax.psum_scatter(x, "i", scatter_dimension=1, tiled=True) / 3
            return x / 2 - lax.all_gather(part, "i", axis=1, tiled=True) / 4

        rows = lax.all_to_all(jnp.fft.fft(x), "i", 1, 0, tiled=True)
        return lax.fori_loop(0, 3, step, x), jnp.fft.fft(rows, axis=0) / 999

    return on_each_device(f, normal(335, 999), devices=3)
