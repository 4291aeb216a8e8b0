"""Seeded chains of array operations, which reach mixes of fusions that nobody would write."""

import random
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from program import Program, normal, on_each_device, ring

DEVICES = 2
SIZES = (1, 2, 2, 3, 4, 5, 8, 16, 17, 40, 130)
MAX_ELEMENTS = 100_000


def _fitted(y: Any, x: Any) -> Any:
    """`y` in the shape of `x`: by broadcasting if it can be, or else by repeating its elements."""
    if y.ndim <= x.ndim and all(
        a in (1, b) for a, b in zip(y.shape[::-1], x.shape[::-1], strict=False)
    ):
        return y
    return jnp.resize(y, x.shape)


def _operations(x: Any, y: Any, axis: int, draw: random.Random) -> list[Callable[[], Any]]:
    """All are continuous and keep values near 1, so that rounding errors stay small."""
    size = x.shape[axis]
    start = draw.randrange(size)
    moving = lax.axis_index("i") * 3 + start - 1
    order = draw.sample(range(x.ndim), x.ndim)
    padding = [(draw.randint(0, 2), draw.randint(0, 2), draw.choice((0, 0, 1))) for _ in x.shape]
    window = [draw.randint(1, 3) for _ in x.shape]
    rows = jnp.arange(draw.randint(1, 9)) * 5 % size
    index = (slice(None),) * axis + (rows,)
    operations = [
        lambda: jnp.tanh(x),
        lambda: x * jnp.sin(_fitted(y, x)),
        lambda: (x - _fitted(y, x)) / 2,
        lambda: jnp.maximum(x, _fitted(y, x)),
        lambda: jnp.where(lax.broadcasted_iota(int, x.shape, axis) > start, x, _fitted(y, x)),
        lambda: x - x.mean(axis, keepdims=True),
        lambda: jax.nn.softmax(x, axis),
        lambda: jnp.atleast_1d(x.max(order[: draw.randint(1, x.ndim)])),
        lambda: jnp.atleast_1d(x.mean(order[: draw.randint(1, x.ndim)])),
        lambda: jnp.cumsum(x, axis) / size,
        lambda: x.transpose(order),
        lambda: x.reshape(size, -1),
        lambda: x.reshape(-1, 2, 1) if x.size % 2 == 0 else x.ravel(),
        lambda: jnp.flip(x, axis),
        lambda: jnp.roll(x, start, axis),
        lambda: lax.slice_in_dim(x, start, size, draw.randint(1, 3), axis),
        lambda: lax.dynamic_slice_in_dim(x, moving, size - start, axis),
        lambda: lax.dynamic_update_slice_in_dim(
            x, -lax.slice_in_dim(x, start, size, 1, axis), moving, axis
        ),
        lambda: lax.pad(x, 0.5, padding),
        lambda: jnp.concatenate([x, jnp.resize(y, x.shape), -x], axis),
        lambda: jnp.stack([x, x * x], axis)[..., :3] / 2,
        lambda: x[index],
        lambda: x.at[index].add(0.25),
        lambda: jnp.sort(x, axis),
        lambda: lax.reduce_window(x, -jnp.inf, lax.max, window, window[::-1], "SAME"),
        lambda: jnp.tensordot(x, jnp.resize(y, (draw.choice(SIZES), size)), (axis, 1)) / size,
        lambda: lax.fori_loop(0, 3, lambda i, v: jnp.roll(v, i, axis) * 0.5 + x / 2, x),
        lambda: lax.fori_loop(0, 3, lambda _, v: (v[1], lax.pmean(v[0], "i") - v[1] / 2), (x, -x))[
            1
        ],
        lambda: lax.cond(moving % 2, lambda: x, lambda: jnp.flip(x) / 2),
        lambda: lax.pmean(x, "i") + x / 2,
        lambda: lax.all_gather(x, "i", axis=axis, tiled=draw.random() < 0.7),
        lambda: lax.ppermute(x, "i", ring(DEVICES)[: draw.randint(1, DEVICES)]),
    ]
    if size % DEVICES == 0:
        operations += [
            lambda: lax.psum_scatter(x, "i", scatter_dimension=axis, tiled=True) / DEVICES,
            lambda: lax.all_to_all(x, "i", axis, order[0], tiled=True),
        ] * 2
    return operations


def random_chain(seed: int) -> Program:
    def f(*arguments: Any) -> Any:
        draw = random.Random(seed)
        values = list(arguments)
        for _ in range(draw.randint(4, 24)):
            x = draw.choice(values[-2:] if draw.random() < 0.8 else values)
            result = draw.choice(
                _operations(x, draw.choice(values), draw.randrange(x.ndim), draw)
            )()
            if result.size <= MAX_ELEMENTS and result.ndim <= 5:
                values.append(result)
        return values[-2:] + draw.sample(values, 2)

    draw = random.Random(-seed)
    shapes = [draw.sample(SIZES, draw.randint(1, 3)) for _ in range(2)]
    return on_each_device(f, *(normal(*shape, seed=seed) for shape in shapes), devices=DEVICES)
