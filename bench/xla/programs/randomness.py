"""Programs that draw random numbers, which must come out as XLA's do."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, random
from program import P, Program, integers, normal, on_each_device

SEED = np.array(7, np.uint32)


def _device_key(seed: Any, impl: str = "threefry2x32") -> Any:
    return random.fold_in(random.key(seed, impl=impl), lax.axis_index("i"))


def distributions() -> Program:
    def f(seed: Any) -> Any:
        k = random.split(_device_key(seed), 9)
        return (
            *(random.uniform(k[0], (5, 7)), random.normal(k[1], (33,))),
            *(random.randint(k[2], (20,), -5, 1000), random.bernoulli(k[3], 0.3, (4, 9))),
            *(random.truncated_normal(k[4], -1, 2, (11,)), random.permutation(k[5], 50)),
            random.categorical(k[6], jnp.arange(6.0) / 3, shape=(12,)),
            *(random.bits(k[7], (13,), jnp.uint8), random.uniform(k[8], (9,), jnp.bfloat16)),
        )

    return on_each_device(f, SEED, devices=3)


def rejection_sampling() -> Program:
    def f(seed: Any) -> Any:
        k = random.split(_device_key(seed), 3)
        return (
            random.gamma(k[0], jnp.array([0.3, 1.0, 7.0])),
            random.poisson(k[1], jnp.array([0.5, 4.0, 60.0])),
            random.choice(k[2], 30, (5,), replace=False, p=jnp.arange(30) / 435),
        )

    return on_each_device(f, SEED)


def rbg_keys() -> Program:
    def f(seed: Any) -> Any:
        first, second = _device_key(seed, "rbg"), _device_key(seed, "unsafe_rbg")
        return random.normal(first, (6, 5)), random.uniform(random.split(second)[1], (17,))

    return on_each_device(f, SEED)


def bit_generators() -> Program:
    def f(state: Any) -> Any:
        algorithms = lax.RandomAlgorithm
        return [
            lax.rng_bit_generator(state, shape, dtype, algorithm)
            for algorithm in (algorithms.RNG_THREE_FRY, algorithms.RNG_PHILOX)
            for shape, dtype in (((3, 5), np.uint32), ((4, 3), np.uint64), ((7,), np.uint16))
        ]

    return on_each_device(f, integers(0, 1 << 32, 4, dtype=np.uint32), x64=True)


def sharded_dropout() -> Program:
    def f(seed: Any, x: Any) -> Any:
        kept = random.bernoulli(random.key(seed), 0.8, x.shape)
        return jnp.where(kept, x / 0.8, 0) + random.normal(random.key(seed + 1), x.shape[1:])

    spec = P("a", "b")
    return Program(f, [(SEED, P()), (normal(12, 10), spec)], spec, {"a": 3, "b": 2}, "jit")


def metropolis_chains() -> Program:
    def f(seed: Any, start: Any) -> Any:
        def step(x: Any, key: Any) -> Any:
            move, toss = random.split(key)
            proposal = x + random.normal(move, x.shape)
            accept = jnp.log(random.uniform(toss, x.shape)) < (x**2 - proposal**2) / 2
            return jnp.where(accept, proposal, x), lax.psum(accept.sum(), "i")

        return lax.scan(step, start, random.split(_device_key(seed), 15))

    return on_each_device(f, SEED, normal(8), devices=5)


def nucleus_sampling() -> Program:
    def f(seed: Any, logits: Any) -> Any:
        whole = lax.all_gather(logits, "i", axis=1, tiled=True)
        best, tokens = lax.top_k(whole, 10)
        kept = jnp.where(jnp.cumsum(jax.nn.softmax(best), 1) < 0.9, best, -jnp.inf)
        choice = random.categorical(random.key(seed), kept)
        return jnp.take_along_axis(tokens, choice[:, None], 1), lax.approx_max_k(logits, 3)

    return on_each_device(f, SEED, normal(4, 101), devices=2)
