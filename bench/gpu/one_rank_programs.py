"""What one rank computes in each of the corpus's JAX programs, at a size that grows with `n`.

The collectives are left out, since they do nothing on one rank.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

# A function, and its arguments.
Program = tuple[Callable[..., Any], list[Any]]
PROGRAMS: dict[str, Callable[[int], Program]] = {}
NEED_X64 = {"conjugate_gradient", "pencil_fft_c128", "slab_rfft_f64"}


def program(make: Callable[[int], Program]) -> Callable[[int], Program]:
    PROGRAMS[make.__name__] = make
    return make


def normal(*shape: int, dtype: Any = np.float32, scale: float = 1.0, seed: int = 0) -> Any:
    values = np.random.default_rng([seed, *shape]).standard_normal(shape, dtype=np.float32)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * np.roll(values, 1)
    return (values * scale).astype(dtype)


def weights(*shape: int, dtype: Any = np.float32, seed: int = 0) -> Any:
    return normal(*shape, dtype=dtype, scale=shape[-2] ** -0.5, seed=seed)


def integers(limit: int, *shape: int) -> Any:
    return np.random.default_rng(shape).integers(0, limit, shape, dtype=np.int32)


def descend(loss: Callable[..., Any], parameters: Any, *data: Any) -> Any:
    value, gradients = jax.value_and_grad(loss)(parameters, *data)
    return jax.tree.map(lambda w, g: w - 0.1 * g, parameters, gradients), value


def layer_norm(x: Any) -> Any:
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred**2).mean(-1, keepdims=True) + 1e-5)


@program
def auto_array_ops(n: int) -> Program:
    def step(x: Any, rows: Any) -> Any:
        padded = jnp.pad(x[2:, ::-1], ((1, 1), (0, 0)))
        return jnp.roll(x, 5, 0), jnp.cumsum(x, 0), padded, x[rows], jnp.argsort(x[:, :64].ravel())

    return step, [normal(8 * n, 2 * n), integers(8 * n, 4 * n)]


@program
def auto_fft(n: int) -> Program:
    def step(x: Any) -> Any:
        return jnp.fft.fft(jnp.fft.fft(x, axis=1), axis=0)

    return step, [normal(4 * n, 4 * n, dtype=np.complex64)]


@program
def auto_mlp(n: int) -> Program:
    def loss(w: Any, x: Any, y: Any) -> Any:
        return jnp.mean((jax.nn.silu(x @ w[0]) @ w[1] - y) ** 2)

    layers = weights(n, 4 * n), weights(4 * n, n)
    return lambda *a: descend(loss, *a), [layers, normal(4 * n, n), normal(4 * n, n, seed=1)]


@program
def auto_reshard(n: int) -> Program:
    return lambda x: (2 * x, (3 * x).T, x.reshape(8, n, 4 * n).swapaxes(0, 1)), [
        normal(8 * n, 4 * n)
    ]


@program
def collective_matmul(n: int) -> Program:
    return lambda x, v, w: (x @ v) @ w, [normal(4 * n, n), weights(n, 4 * n), weights(4 * n, n)]


@program
def conjugate_gradient(n: int) -> Program:
    def solve(a: Any, b: Any) -> Any:
        def step(state: Any) -> Any:
            x, r, p, norm, count = state
            ap = a @ p
            alpha = norm / (p @ ap)
            r = r - alpha * ap
            return x + alpha * p, r, r + (r @ r) / norm * p, r @ r, count + 1

        start = jnp.zeros_like(b), b, b, b @ b, jnp.int32(0)
        return lax.while_loop(lambda s: (s[3] > 1e-20) & (s[4] < 50), step, start)[0]

    noise = weights(4 * n, 4 * n, dtype=np.float64)
    return solve, [noise + noise.T + 6 * np.eye(4 * n), normal(4 * n, dtype=np.float64)]


@program
def conv_halo(n: int) -> Program:
    def pooled(kernel: Any, x: Any) -> Any:
        y = lax.conv_general_dilated(
            x, kernel, (1, 1), "SAME", dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        y = lax.reduce_window(y, -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")
        return jnp.mean(y**2), y

    kernel = normal(3, 3, n // 16, n // 16, scale=0.05)
    return jax.grad(pooled, has_aux=True), [kernel, normal(16, n // 8, n // 8, n // 16)]


@program
def data_parallel_mlp(n: int) -> Program:
    def loss(w: Any, x: Any, labels: Any) -> Any:
        scores = jax.nn.log_softmax(jax.nn.relu(x @ w[0]) @ w[1])
        return -jnp.take_along_axis(scores, labels[:, None], 1).mean()

    def step(w: Any, mean: Any, square: Any, x: Any, labels: Any) -> Any:
        value, (first, second) = jax.value_and_grad(loss)(w, x, labels)
        mean, square = 0.9 * mean + 0.1 * first, 0.99 * square + 0.01 * first**2
        adam = w[0] - 0.01 * mean / (jnp.sqrt(square) + 1e-3)
        return adam, w[1] - 0.1 * second, mean, square, value

    layers, moment = (weights(n, 4 * n), weights(4 * n, n)), normal(n, 4 * n)
    return step, [layers, moment, moment**2, normal(4 * n, n), integers(n, 4 * n)]


@program
def embedding(n: int) -> Program:
    def loss(table: Any, ids: Any, target: Any) -> Any:
        rows = table[ids]
        return jnp.sum((rows - target[:, None]) ** 2), rows

    arrays = [normal(64 * n, n // 2), integers(64 * n, 64, n), normal(64, n // 2)]
    return jax.grad(loss, has_aux=True), arrays


@program
def fsdp(n: int) -> Program:
    def loss(layers: Any, x: Any, y: Any) -> Any:
        layer = jax.checkpoint(lambda h, w: (jnp.tanh(h @ w), None))
        return jnp.mean((lax.scan(layer, x, layers)[0] - y) ** 2)

    def step(layers: Any, x: Any, y: Any) -> Any:
        value, gradient = jax.value_and_grad(loss)(layers, x, y)
        return layers - 0.1 * jnp.minimum(1, 1 / jnp.sqrt(jnp.sum(gradient**2))) * gradient, value

    return step, [weights(4, 2 * n, 2 * n), normal(n, 2 * n), normal(n, 2 * n, seed=1)]


@program
def heat_stencil(n: int) -> Program:
    def step(_: Any, u: Any) -> Any:
        tall = jnp.concatenate([u[-1:], u, u[:1]])
        wide = jnp.concatenate([u[:, -1:], u, u[:, :1]], axis=1)
        return 0.6 * u + 0.1 * (tall[:-2] + tall[2:] + wide[:, :-2] + wide[:, 2:])

    return lambda u: lax.fori_loop(0, 10, step, u), [normal(4 * n, 4 * n)]


def transformer_block(n: int, dtype: Any) -> Program:
    heads, depth = 16, n // 16

    def block(x: Any, qkv: Any, out: Any, up: Any, down: Any) -> Any:
        q, k, v = jnp.einsum("bsd,thde->tbhse", layer_norm(x), qkv)
        scores = jnp.einsum("bhqe,bhke->bhqk", q, k) * depth**-0.5
        shares = jax.nn.softmax(jnp.where(jnp.tri(n, dtype=bool), scores, -1e4))
        x = x + jnp.einsum("bhse,hed->bsd", shares @ v, out)
        return x + jax.nn.gelu(layer_norm(x) @ up) @ down

    shapes = (3, heads, n, depth), (heads, depth, n), (n, 4 * n), (4 * n, n)
    return block, [normal(4, n, n, dtype=dtype), *(weights(*s, dtype=dtype) for s in shapes)]


@program
def megatron(n: int) -> Program:
    return transformer_block(n, np.float32)


@program
def megatron_bf16(n: int) -> Program:
    return transformer_block(n, jnp.bfloat16)


@program
def moe(n: int) -> Program:
    experts, tokens, capacity = 8, 8 * n, 5 * n // 2

    def layer(x: Any, scores: Any, w: Any) -> Any:
        gates, expert = lax.top_k(jax.nn.softmax(scores), 2)
        chosen = jax.nn.one_hot(expert.ravel(), experts, dtype=jnp.int32)
        slot = (jnp.sum(jnp.cumsum(chosen, axis=0) * chosen, axis=1) - 1).reshape(tokens, 2)
        sent = jnp.zeros((experts, capacity, n), x.dtype).at[expert, slot].add(x[:, None])
        back = jax.nn.relu(sent @ w).at[expert, slot].get(mode="fill", fill_value=0)
        return jnp.sum(gates[..., None] * back, axis=1), expert

    return layer, [normal(tokens, n), normal(tokens, experts), weights(experts, n, n)]


@program
def noisy_step(n: int) -> Program:
    def step(key: Any, x: Any, w: Any) -> Any:
        dropout, noise, draw = jax.random.split(key, 3)
        kept = x * jax.random.bernoulli(dropout, 0.9, x.shape) / 0.9
        gradient = jax.grad(lambda w: jnp.mean((kept @ w) ** 2))(w)
        noisy = gradient + 0.01 * jax.random.normal(noise, w.shape)
        return w - 0.1 * noisy, jax.random.randint(draw, (n,), 0, 1000)

    return step, [np.array([1, 2], np.uint32), normal(8 * n, 2 * n), weights(2 * n, n)]


@program
def pencil_fft_c128(n: int) -> Program:
    def step(x: Any) -> Any:
        for axis in (2, 1, 0):
            x = jnp.fft.fft(x, axis=axis)
        power = x * x.conj() / x.size
        for axis in (0, 1, 2):
            power = jnp.fft.ifft(power, axis=axis)
        return x, power

    return step, [normal(n // 4, n // 4, n // 8, dtype=np.complex128)]


@program
def pipeline(n: int) -> Program:
    def loss(w: Any, batches: Any) -> Any:
        outputs = lax.scan(lambda _, x: (None, jax.nn.silu(x @ w)), None, batches)[1]
        return jnp.mean(outputs**2)

    return lambda *a: descend(loss, *a), [weights(2 * n, 2 * n), normal(6, n, 2 * n)]


@program
def poisson(n: int) -> Program:
    def solve(f: Any) -> Any:
        spectrum = jnp.fft.fft(jnp.fft.rfft(f, axis=1), axis=0)
        squares = jnp.fft.fftfreq(4 * n)[:, None] ** 2 + jnp.fft.rfftfreq(4 * n) ** 2
        spectrum = jnp.where(squares > 0, -spectrum / jnp.maximum(squares, 1e-9), 0)
        return jnp.fft.irfft(jnp.fft.ifft(spectrum, axis=0), axis=1)

    return solve, [normal(4 * n, 4 * n)]


@program
def ring_attention(n: int) -> Program:
    def attend(q: Any, keys: Any, values: Any) -> Any:
        def visit(block: Any, state: Any) -> Any:
            peak, total, out = state
            scores = jnp.einsum("hqd,hkd->hqk", q, keys[block]) / 8
            is_seen = jnp.arange(4 * n)[:, None] >= block * n + jnp.arange(n)
            scores = jnp.where(is_seen, scores, -1e9)
            next_peak = jnp.maximum(peak, scores.max(-1))
            shares, decay = jnp.exp(scores - next_peak[..., None]), jnp.exp(peak - next_peak)
            total = decay * total + shares.sum(-1)
            return next_peak, total, decay[..., None] * out + shares @ values[block]

        zeros = jnp.zeros(q.shape[:2])
        _, total, out = lax.fori_loop(0, 4, visit, (zeros - 1e9, zeros, jnp.zeros_like(q)))
        return out / total[..., None]

    return attend, [normal(8, 4 * n, 64), normal(4, 8, n, 64), normal(4, 8, n, 64, seed=1)]


@program
def sample_sort(n: int) -> Program:
    def step(keys: Any) -> Any:
        keys = jnp.sort(keys)
        splitters = jnp.sort(keys[n :: n * n])
        bucket = jnp.searchsorted(splitters, keys)
        counts = jnp.zeros(5, jnp.int32).at[bucket].add(1)
        slot = jnp.arange(keys.size) - jnp.searchsorted(bucket, jnp.arange(5))[bucket]
        sent = jnp.full((5, 2 * n * n), 1 << 30).at[bucket, slot].set(keys)
        return jnp.sort(sent.ravel()), counts

    return step, [integers(1 << 30, 4 * n * n)]


def damped_round_trip(forward: Callable[..., Any], inverse: Callable[..., Any]) -> Any:
    def step(x: Any) -> Any:
        spectrum = jnp.fft.fft(forward(x), axis=0)
        damped = spectrum / (1 + jnp.abs(spectrum) / 20)
        return spectrum / 20, inverse(jnp.fft.ifft(damped, axis=0))

    return step


@program
def slab_fft_c64(n: int) -> Program:
    x = normal(n // 4, n // 4, n // 4, dtype=np.complex64)
    return damped_round_trip(jnp.fft.fft2, jnp.fft.ifft2), [x]


@program
def slab_rfft_f64(n: int) -> Program:
    x = normal(n // 4, n // 4, n // 4 - 1, dtype=np.float64)
    return damped_round_trip(jnp.fft.rfft2, lambda s: jnp.fft.irfft2(s, x.shape[1:])), [x]


@program
def softmax_norm_argmax(n: int) -> Program:
    return lambda x: (jax.nn.softmax(x), layer_norm(x), x.argmax(-1)), [normal(8 * n, 4 * n)]
