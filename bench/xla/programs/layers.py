"""Neural network layers, and their gradients."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from program import P, Program, integers, normal, on_each_device, weights

CHANNELS_LAST = ("NHWC", "HWIO", "NHWC")


def _with_gradients(function: Any, *arguments: Any) -> Any:
    value, pull_back = jax.vjp(function, *arguments)
    return value, pull_back(jnp.cos(value))


def residual_block() -> Program:
    def block(x: Any, first: Any, second: Any) -> Any:
        convolve = partial(
            lax.conv_general_dilated, padding="SAME", dimension_numbers=CHANNELS_LAST
        )
        y = convolve(x, first, (2, 2))
        y = y - lax.pmean(y.mean((0, 1, 2)), "i")
        y = jax.nn.relu(y * lax.rsqrt(lax.pmean((y**2).mean((0, 1, 2)), "i") + 1e-3))
        return lax.reduce_window(
            y + convolve(y, second, (1, 1)), -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME"
        )

    arrays = normal(2, 11, 9, 3), normal(3, 3, 3, 8, scale=0.2), normal(3, 3, 8, 8, scale=0.1)
    return on_each_device(partial(_with_gradients, block), *arrays)


def convolution_kinds() -> Program:
    def f(x: Any, w: Any) -> Any:
        conv = lax.conv_general_dilated
        kinds = (
            lambda x, w: conv(x, w, (1, 2), ((2, 0), (-1, 3)), rhs_dilation=(2, 1)),
            lambda x, w: conv(x, w[:, :1], (1, 1), "SAME", feature_group_count=4),
            lambda x, w: conv(x, w[:, :2], (2, 1), "VALID", feature_group_count=2),
            lambda x, w: conv(x, w, (1, 1), "VALID", batch_group_count=2),
            lambda x, w: lax.conv_transpose(x, w, (2, 3), "SAME", None, ("NCHW", "OIHW", "NHWC")),
            lambda x, w: conv(x[..., 0], w[..., 0], (1,), ((2, 0),)),
            lambda x, w: conv(x[:, None], w[:, None], (1, 1, 1), "SAME"),
        )
        whole = conv(x.astype(jnp.int32), (9 * w).astype(jnp.int32), (1, 1), "SAME")
        return [_with_gradients(kind, x, w) for kind in kinds], whole

    return on_each_device(f, normal(2, 4, 7, 6), normal(8, 4, 3, 2, scale=0.2))


def pooling_and_resizing() -> Program:
    def f(x: Any) -> Any:
        pool = lax.reduce_window
        kinds = (
            lambda x: pool(x, 0.0, lax.add, (1, 2, 3), (1, 2, 1), "SAME") / 6,
            lambda x: pool(x, jnp.inf, lax.min, (1, 2, 2), (1, 1, 2), "VALID"),
            lambda x: pool(x, 0.0, lax.add, (2, 2, 2), (1, 1, 1), "VALID", (1, 2, 1), (1, 1, 3)),
            lambda x: jax.image.resize(x, (3, 13, 4), "cubic"),
            lambda x: jax.image.resize(x, (3, 16, 20), "nearest"),
        )
        peaks = partial(pool, init_value=-jnp.inf, computation=lax.max, padding="VALID")
        tangent = jax.jvp(
            lambda x: peaks(x, window_dimensions=(1, 2, 2), window_strides=(1, 2, 2)), (x,), (-x,)
        )
        return [_with_gradients(kind, x) for kind in kinds], tangent

    return on_each_device(f, normal(3, 8, 10))


def spatially_split_convolution() -> Program:
    def f(x: Any, w: Any) -> Any:
        def net(x: Any, w: Any) -> Any:
            y = lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=CHANNELS_LAST)
            return lax.reduce_window(y, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")

        return _with_gradients(net, x, w)

    spec = P(None, "a", "b")
    arguments = [(normal(2, 12, 12, 3), spec), (normal(5, 3, 3, 4, scale=0.2), P())]
    return Program(f, arguments, (spec, (spec, P())), {"a": 2, "b": 3}, "jit")


def _decoder_loss(parameters: Any, tokens: Any) -> Any:
    table, qkv, out = parameters

    def rotate(x: Any) -> Any:
        angle = jnp.arange(x.shape[1])[:, None, None] / 100 ** jnp.linspace(0, 1, x.shape[3] // 2)
        a, b = jnp.split(x, 2, -1)
        cos, sin = jnp.cos(angle).astype(x.dtype), jnp.sin(angle).astype(x.dtype)
        return jnp.concatenate([a * cos - b * sin, a * sin + b * cos], -1)

    @jax.checkpoint
    def layer(x: Any, w: Any) -> Any:
        normed = x * lax.rsqrt(jnp.mean(x**2, -1, keepdims=True) + 1e-6)
        q, k, v = jnp.einsum("btd,shde->sbthe", normed, w[0])
        mixed = jax.nn.dot_product_attention(rotate(q), rotate(k), v, is_causal=True)
        return x + jax.nn.silu(jnp.einsum("bthe,hed->btd", mixed, w[1])), None

    x = lax.scan(layer, table[tokens[:, :-1]], (qkv, out))[0]
    scores = jax.nn.log_softmax((x @ table.T).astype(jnp.float32))
    return -jnp.take_along_axis(scores, tokens[:, 1:, None], -1).mean()


def _decoder(dtype: Any, tolerance: float) -> Program:
    specs = (P("model"), P(None, None, "model"), P(None, "model"))
    shapes = ((50, 16), (2, 3, 4, 16, 8), (2, 4, 8, 16))
    arguments = [(weights(*s, dtype=dtype), spec) for s, spec in zip(shapes, specs, strict=True)]
    return Program(
        lambda tokens, *parameters: jax.value_and_grad(_decoder_loss)(parameters, tokens),
        [(integers(0, 50, 6, 11), P("data")), *arguments],
        (P(), specs),
        {"data": 3, "model": 2},
        "jit",
        tolerance=tolerance,
    )


def decoder_training() -> Program:
    return _decoder(np.float32, 1e-4)


def decoder_training_bf16() -> Program:
    return _decoder(jnp.bfloat16, 2e-2)


def cached_decoding() -> Program:
    def f(cache: Any, queries: Any, start: Any) -> Any:
        def step(cache: Any, item: Any) -> Any:
            query, at = item
            cache = lax.dynamic_update_slice(cache, query[:, None], (0, at, 0))
            scores = jnp.where(jnp.arange(12) <= at, jnp.einsum("hd,htd->ht", query, cache), -1e9)
            return cache, jnp.einsum("ht,htd->hd", jax.nn.softmax(scores), cache)

        return lax.scan(step, cache, (queries, start + jnp.arange(5)))

    arguments = [(normal(4, 12, 6), P("i")), (normal(5, 4, 6), P(None, "i"))]
    start = (np.array(8, np.int32), P())
    return Program(f, [*arguments, start], (P("i"), P(None, "i")), {"i": 4}, donate=(0,))


def lstm_gradients() -> Program:
    def run(xs: Any, w: Any) -> Any:
        def cell(state: Any, x: Any) -> Any:
            i, f, g, o = jnp.split(jnp.concatenate([x, state[0]], 1) @ w, 4, 1)
            memory = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(g)
            hidden = jax.nn.sigmoid(o) * jnp.tanh(memory)
            return (hidden, memory), hidden

        return lax.scan(cell, (jnp.zeros((3, 7)),) * 2, xs, unroll=2)[1]

    return on_each_device(partial(_with_gradients, run), normal(7, 3, 5), weights(12, 28))


def donated_adam() -> Program:
    def f(w: Any, mean: Any, square: Any, count: Any, x: Any) -> Any:
        g = jax.grad(lambda w: jnp.mean(jax.nn.elu(x @ w) ** 2))(w)
        g = g / jnp.maximum(1, jnp.linalg.norm(g) * 9)
        mean, square = 0.9 * mean + 0.1 * g, 0.99 * square**2 + 0.01 * g * g
        step = mean / (1 - 0.9 ** (count + 1)) / (jnp.sqrt(square) + 1e-3)
        return square, w - 0.01 * step, mean, count + 1

    state = [(weights(12, 8, seed=seed), P("i")) for seed in range(3)]
    arguments = [*state, (np.array(3, np.int32), P()), (normal(8, 12), P("i"))]
    return Program(f, arguments, (P("i"),) * 3 + (P(),), {"i": 4}, "jit", donate=(0, 1, 2, 3))


def contractions() -> Program:
    def f(a: Any, b: Any, groups: Any) -> Any:
        patterns = ("abcd,cbea->de", "abcd,cbea->bedc", "abcd,cbea->", "abcd,fghi->di")
        half = a.astype(jnp.bfloat16), b.astype(jnp.bfloat16)
        return (
            [jnp.einsum(pattern, a, b) for pattern in patterns],
            jnp.einsum(patterns[1], *half, preferred_element_type=jnp.float32),
            jnp.dot(a[0, 0], a[1, 1].T, precision="highest"),
            lax.ragged_dot(a.reshape(-1, 5), b.reshape(4, 5, -1)[:3], groups),
            *(
                jnp.kron(a[0, 0], b[0, 0]),
                (a[0, 0] > 0) @ (a[1, 0] > 1).T,
                a[0, 0, :, :0] @ a[0, 0, :0],
            ),
            jax.hessian(lambda v: jnp.tanh(a[0, 0] @ v).prod())(a[0, 0, 0]),
        )

    return on_each_device(f, normal(2, 3, 4, 5), normal(4, 3, 5, 2), np.array([9, 0, 15], np.int32))
