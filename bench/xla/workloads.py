"""The programs that `compare` times, all on two devices.

Each repeats its step inside the module, so that Python's dispatch is a small part of XLA's time.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from operations import OPERATIONS
from program import P, Program, normal, ring, weights

RANKS = 2
SPLIT = P("i")
LEARNING_RATE = 0.01


def repeat(steps: int, step: Callable[[Any], Any], state: Any) -> Any:
    return lax.fori_loop(0, steps, lambda _, value: step(value), state)


def all_gather_step(x: Any) -> Any:
    other = (lax.axis_index("i") + 1) % RANKS
    return lax.dynamic_index_in_dim(lax.all_gather(x, "i"), other, keepdims=False)


def reduce_scatter_step(x: Any) -> Any:
    return lax.dynamic_update_slice(x, lax.psum_scatter(x, "i", tiled=True) / RANKS, (0,))


# Every step feeds the next, so that no compiler can hoist it.
COLLECTIVE_STEPS: dict[str, Callable[[Any], Any]] = {
    "all-reduce": lambda x: lax.pmean(x, "i"),
    "all-gather": all_gather_step,
    "reduce-scatter": reduce_scatter_step,
    "all-to-all": lambda x: lax.all_to_all(x, "i", 0, 0, tiled=True),
    "collective-permute": lambda x: lax.ppermute(x, "i", ring(RANKS)),
}
# The larger of a rank's input and output, and an odd number of iterations for it.
COLLECTIVE_SIZES = {
    "64B": (64, 201),
    "4KiB": (4 << 10, 201),
    "64KiB": (64 << 10, 101),
    "1MiB": (1 << 20, 21),
    "16MiB": (16 << 20, 5),
    "64MiB": (64 << 20, 5),
}


def collective_loop(name: str, size: int, steps: int) -> Program:
    count = size // 4 // (RANKS if name == "all-gather" else 1)
    loop = partial(repeat, steps, COLLECTIVE_STEPS[name])
    return Program(loop, [(normal(RANKS * count), SPLIT)], SPLIT, tolerance=1e-6)


def squared_error(layers: Any, x: Any, y: Any) -> Any:
    for w in layers[:-1]:
        x = jnp.tanh(x @ w)
    return jnp.mean(jnp.sum((x @ layers[-1] - y) ** 2, axis=1))


def descend(parameters: Any, gradients: Any) -> Any:
    return jax.tree.map(lambda w, g: w - LEARNING_RATE * g, parameters, gradients)


def perceptron_training(gradient: Any, spec: Any, batch: int, width: int, steps: int) -> Program:
    def train(x: Any, y: Any, *layers: Any) -> Any:
        return repeat(steps, lambda ws: descend(ws, gradient(ws, x, y)), layers)

    data = [(normal(RANKS * batch, width, seed=seed), SPLIT) for seed in (8, 9)]
    layers = [(weights(width, width, seed=seed), spec) for seed in range(3)]
    return Program(train, data + layers, (spec,) * len(layers))


def data_parallel(batch: int, width: int, steps: int) -> Program:
    def gradient(layers: Any, x: Any, y: Any) -> Any:
        return lax.pmean(jax.grad(squared_error)(layers, x, y), "i")

    return perceptron_training(gradient, P(), batch, width, steps)


def fsdp(batch: int, width: int, steps: int) -> Program:
    def loss(shards: Any, x: Any, y: Any) -> Any:
        return squared_error(lax.all_gather(shards, "i", tiled=True), x, y) / RANKS

    return perceptron_training(jax.grad(loss), SPLIT, batch, width, steps)


def tensor_parallel(tokens: int, width: int, steps: int) -> Program:
    """Trains a feed-forward block whose hidden units are split over the ranks."""

    def loss(layers: Any, x: Any) -> Any:
        normed = (x - x.mean(1, keepdims=True)) * lax.rsqrt(x.var(1, keepdims=True) + 1e-5)
        out = x + lax.psum(jax.nn.gelu(normed @ layers[0]) @ layers[1], "i")
        return jnp.mean(jnp.sum(out**2, axis=1)) / RANKS

    def train(x: Any, *layers: Any) -> Any:
        return repeat(steps, lambda ws: descend(ws, jax.grad(loss)(ws, x)), layers)

    specs = (P(None, "i"), SPLIT)
    layers = (weights(width, 4 * width), weights(4 * width, width))
    return Program(train, [(normal(tokens, width), P()), *zip(layers, specs, strict=True)], specs)


def moe_dispatch(tokens: int, width: int, steps: int) -> Program:
    """Routes each token to one of eight experts, and back."""
    experts = 8
    capacity = 2 * tokens // experts

    def layers(x: Any, scores: Any, w: Any) -> Any:
        def step(state: Any) -> Any:
            # The scores do not depend on x, so rounding cannot change the routing.
            x, scores = state
            gates = jax.nn.softmax(scores)
            expert = jnp.argmax(scores, axis=1)
            chosen = jax.nn.one_hot(expert, experts, dtype=jnp.int32)
            slot = jnp.sum(jnp.cumsum(chosen, axis=0) * chosen, axis=1) - 1
            sent = jnp.zeros((experts, capacity, width), x.dtype).at[expert, slot].set(x)
            mine = lax.all_to_all(sent, "i", 0, 1, tiled=True)
            done = lax.all_to_all(jnp.tanh(mine @ w), "i", 1, 0, tiled=True)
            back = done.at[expert, slot].get(mode="fill", fill_value=0)
            return 0.5 * x + gates.max(1, keepdims=True) * back, jnp.roll(scores, 1, axis=1)

        return repeat(steps, step, (x, scores))[0]

    arrays = normal(RANKS * tokens, width), normal(RANKS * tokens, experts)
    return Program(layers, [(a, SPLIT) for a in (*arrays, weights(experts, width, width))], SPLIT)


def neighbour_sum(u: Any) -> Any:
    """The four neighbours of each point of a grid that is split by rows, with zeros around it."""
    above = lax.ppermute(u[-1:], "i", ring(RANKS)[:-1])
    below = lax.ppermute(u[:1], "i", ring(RANKS, -1)[1:])
    padded = jnp.pad(jnp.concatenate([above, u, below]), ((0, 0), (1, 1)))
    return padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]


def halo_stencil(side: int, steps: int) -> Program:
    diffuse = partial(repeat, steps, lambda u: 0.2 * (u + neighbour_sum(u)))
    return Program(diffuse, [(normal(side, side), SPLIT)], SPLIT)


def conjugate_gradient(side: int, steps: int) -> Program:
    def inner(a: Any, b: Any) -> Any:
        return lax.psum(jnp.sum(a * b), "i")

    def step(state: Any) -> Any:
        x, r, p, norm = state
        ap = 4.1 * p - neighbour_sum(p)
        alpha = norm / inner(p, ap)
        r = r - alpha * ap
        next_norm = inner(r, r)
        return x + alpha * p, r, r + next_norm / norm * p, next_norm

    def solve(b: Any) -> Any:
        return repeat(steps, step, (jnp.zeros_like(b), b, b, inner(b, b)))[0]

    return Program(solve, [(normal(side, side), SPLIT)], SPLIT, tolerance=1e-3)


def ring_attention(length: int, depth: int, steps: int) -> Program:
    def attend(k: Any, v: Any, q: Any) -> Any:
        def visit(state: Any) -> Any:
            k, v, peak, total, out = state
            scores = jnp.einsum("hqd,hkd->hqk", q, k) * depth**-0.5
            next_peak = jnp.maximum(peak, scores.max(-1, keepdims=True))
            shares, decay = jnp.exp(scores - next_peak), jnp.exp(peak - next_peak)
            total = decay * total + shares.sum(-1, keepdims=True)
            out = decay * out + shares @ v
            return *lax.ppermute((k, v), "i", ring(RANKS)), next_peak, total, out

        zeros = jnp.zeros_like(q[..., :1])
        *_, total, out = repeat(RANKS, visit, (k, v, zeros - np.inf, zeros, jnp.zeros_like(q)))
        return 0.5 * q + out / total

    spec = P(None, "i")
    arrays = [(normal(4, length, depth, seed=seed), spec) for seed in range(3)]
    return Program(lambda q, k, v: repeat(steps, partial(attend, k, v), q), arrays, spec)


COLLECTIVES: dict[str, Callable[[], Program]] = {
    f"{name}_{label}": partial(collective_loop, name, size, steps)
    for name in COLLECTIVE_STEPS
    for label, (size, steps) in COLLECTIVE_SIZES.items()
}
APPLICATIONS: dict[str, Callable[[], Program]] = {
    "data-parallel_small": partial(data_parallel, batch=16, width=64, steps=20),
    "data-parallel_large": partial(data_parallel, batch=256, width=1024, steps=2),
    "fsdp_small": partial(fsdp, batch=16, width=64, steps=20),
    "fsdp_large": partial(fsdp, batch=256, width=1024, steps=2),
    "tensor-parallel_small": partial(tensor_parallel, tokens=16, width=32, steps=20),
    "tensor-parallel_large": partial(tensor_parallel, tokens=512, width=512, steps=2),
    "moe-dispatch_small": partial(moe_dispatch, tokens=64, width=32, steps=20),
    "moe-dispatch_large": partial(moe_dispatch, tokens=4096, width=256, steps=2),
    "halo-stencil_small": partial(halo_stencil, side=64, steps=100),
    "halo-stencil_large": partial(halo_stencil, side=2048, steps=10),
    "conjugate-gradient_small": partial(conjugate_gradient, side=64, steps=30),
    "conjugate-gradient_large": partial(conjugate_gradient, side=2048, steps=10),
    "ring-attention_small": partial(ring_attention, length=64, depth=16, steps=10),
    "ring-attention_large": partial(ring_attention, length=2048, depth=64, steps=1),
}
WORKLOADS = COLLECTIVES | APPLICATIONS | OPERATIONS
