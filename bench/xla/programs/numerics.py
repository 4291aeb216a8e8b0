"""Elementwise arithmetic, special values, and integer and narrow types."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy import special
from program import Program, integers, normal, on_each_device

EDGES = np.array(
    [0.0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 1e-20, 88, -104, 3e9, -3e38, np.inf, -np.inf]
    + [np.nan],
    np.float32,
)
UNARY = (
    *(jnp.exp, jnp.exp2, jnp.expm1, jnp.log, jnp.log2, jnp.log1p, jnp.sqrt, lax.rsqrt, jnp.cbrt),
    *(jnp.tanh, jnp.sinh, jnp.cosh, jnp.arcsinh, jnp.arccosh, jnp.arctanh, jax.nn.sigmoid),
    *(jnp.arcsin, jnp.arccos, jnp.arctan, lax.erf, lax.erfc, jnp.floor, jnp.ceil, jnp.rint),
    *(lax.round, jnp.sign, jnp.abs, jnp.isfinite, jnp.signbit, jnp.square, jnp.reciprocal),
)
BINARY = (jnp.arctan2, jnp.power, jnp.fmod, jnp.minimum, jnp.maximum, jnp.copysign, jnp.nextafter)


def _math(x: Any, y: Any) -> Any:
    periodic = [f(x) for f in (jnp.sin, jnp.cos, jnp.tan)]
    return periodic, [f(x) for f in UNARY], [f(x, y) for f in BINARY]


def math_f32() -> Program:
    return on_each_device(_math, normal(131, scale=2), normal(131, seed=1), tolerance=1e-5)


def math_f64() -> Program:
    x, y = (normal(67, dtype=np.float64, seed=seed) for seed in (0, 1))
    return on_each_device(_math, 2 * x, y, tolerance=1e-12, x64=True)


def math_f16() -> Program:
    x, y = (normal(67, dtype=np.float16, seed=seed) for seed in (0, 1))
    return on_each_device(_math, x, y, tolerance=4e-3)


def math_bf16() -> Program:
    x, y = (normal(67, dtype=jnp.bfloat16, seed=seed) for seed in (0, 1))
    return on_each_device(_math, x, y, tolerance=3e-2)


def math_edge_values() -> Program:
    x, y = np.meshgrid(EDGES, EDGES)
    return on_each_device(_math, x, y, tolerance=1e-5)


def special_functions() -> Program:
    def f(x: Any, p: Any) -> Any:
        a = jnp.abs(x) + 0.5
        return (
            *(special.gammaln(a), special.digamma(a), special.erfinv(p), special.ndtri(p)),
            *(special.i0e(x), special.i1e(x), special.gammainc(a, 3 * p), special.zeta(a + 1, a)),
            *(special.betainc(a, a + 1, p), special.log_ndtr(x), special.xlogy(a, p)),
            *(special.logsumexp(x), jax.nn.softplus(x), jax.nn.gelu(x, approximate=False)),
        )

    return on_each_device(f, normal(40), np.linspace(0.02, 0.98, 40, dtype=np.float32))


def complex_math() -> Program:
    def f(re: Any, im: Any) -> Any:
        z = lax.complex(re, im)
        w = lax.psum(z, "i")
        functions = (jnp.exp, jnp.expm1, jnp.log, jnp.log1p, jnp.sqrt, lax.rsqrt, jnp.sin, jnp.cos)
        more = (jnp.tan, jnp.tanh, jnp.abs, jnp.angle, jnp.sign, jnp.conj, jnp.cumsum, jnp.sort)
        return [g(z) for g in functions + more], z / w, z**w, z == w, z.conj().T @ w, z.prod(0)

    return on_each_device(f, normal(5, 7), normal(5, 7, seed=1), devices=3)


def _integer_arithmetic(a: Any, b: Any) -> Any:
    shifts = (lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic)
    return (
        *(a + b, a - b, a * b, lax.div(a, b), lax.rem(a, b), a // b, a % b, -a, a**3),
        *(~a, a & b, a ^ b, lax.clz(a), lax.population_count(a), jnp.sign(a), jnp.abs(a)),
        *(shift(a, b) for shift in shifts),
        *(a @ b.T, a.sum(0, dtype=a.dtype), a.max(1), lax.psum(a, "i"), a.astype(jnp.float32)),
    )


def integer_arithmetic() -> Program:
    def edges(dtype: Any) -> Any:
        limits = np.iinfo(dtype)
        low = [limits.min, -9, -1] if limits.min else []
        return np.array([*low, 0, 1, 2, 7, 8, 31, 32, 64, limits.max - 1, limits.max], dtype)

    def f(*arrays: Any) -> Any:
        return [_integer_arithmetic(*jnp.meshgrid(a, a)) for a in arrays]

    types = (np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64)
    return on_each_device(f, *map(edges, types), x64=True, tolerance=0)


def conversions() -> Program:
    floats = (jnp.float16, jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.float8_e4m3fnuz)
    rare = (jnp.float8_e5m2fnuz, jnp.float8_e4m3b11fnuz, jnp.float8_e3m4, jnp.float8_e4m3)
    whole = (jnp.bool, jnp.int8, jnp.uint8, jnp.int16, jnp.int32, jnp.uint32, jnp.int64, jnp.uint64)

    def f(x: Any, n: Any) -> Any:
        return (
            [x.astype(t) for t in (*floats, *rare, *whole, jnp.float64, jnp.complex64)],
            [n.astype(t) for t in (*floats, *whole)],
            [lax.reduce_precision(x, e, m) for e, m in ((5, 10), (8, 7), (4, 3), (8, 0), (2, 23))],
            lax.bitcast_convert_type(n, jnp.uint8),
            lax.bitcast_convert_type(n.reshape(-1, 2), jnp.uint64),
        )

    x = np.concatenate([EDGES, normal(50, scale=100), normal(50, scale=0.01)])
    return on_each_device(f, x, integers(-70000, 70000, 38), x64=True, tolerance=0)


def int8_matmul() -> Program:
    def f(x: Any, w: Any) -> Any:
        quantised = jnp.clip(jnp.rint(x * 32), -127, 127).astype(jnp.int8)
        product = lax.psum(lax.dot(quantised, w, preferred_element_type=jnp.int32), "i")
        return product, (product >> 9).astype(jnp.int8), jnp.packbits(product > 0)

    return on_each_device(f, normal(9, 70), integers(-128, 128, 70, 33, dtype=np.int8), devices=4)


def int4_weights() -> Program:
    def f(x: Any, w: Any) -> Any:
        w = w.astype(jnp.int4)
        gathered = lax.all_gather(w, "i", axis=1, tiled=True)
        return x @ gathered.astype(x.dtype), gathered, (4 * x).astype(jnp.int4), w.astype(jnp.uint4)

    return on_each_device(f, normal(3, 10), integers(-8, 8, 10, 5, dtype=np.int8))


def fp8_matmul() -> Program:
    def f(x: Any, w: Any, scales: Any) -> Any:
        low = lax.all_gather(x.astype(jnp.float8_e4m3fn), "i", tiled=True)
        product = lax.dot(low, w.astype(jnp.float8_e4m3fn), preferred_element_type=jnp.float32)
        blocks = w.astype(jnp.float4_e2m1fn).astype(jnp.float32)
        return product, blocks * scales.astype(jnp.float8_e8m0fnu).astype(jnp.float32), low.max(0)

    return on_each_device(f, normal(6, 32), normal(32, 12), np.exp(normal(32, 1)))


def statistics() -> Program:
    def f(x: Any) -> Any:
        holes = jnp.where(x > 1.5, jnp.nan, x)
        return (
            *(jnp.median(x, 0), jnp.percentile(x, jnp.array([5, 50, 95])), jnp.corrcoef(x.T)),
            *(jnp.nanmean(holes, 1), jnp.nanargmax(holes, 0), jnp.argmin(holes, 1), x.std((0, 1))),
            *(jnp.histogram(x, 7, (-3, 3))[0], jnp.ptp(x, 1), (x > 2).any(0), (x > -2).all(1)),
            *(jnp.interp(x[0], jnp.arange(-2.0, 4), x[1]), jnp.polyval(x[2], x[3]), jnp.diff(x)),
        )

    return on_each_device(f, normal(21, 6))


def cumulative_sums() -> Program:
    def f(x: Any, long: Any, n: Any) -> Any:
        def compose(a: Any, b: Any) -> Any:
            return a[0] * b[0], b[0] * a[1] + b[1]

        return (
            *(jnp.cumsum(x, 1), lax.cummax(x, 0), lax.cummin(x, 2, reverse=True)),
            *(jnp.cumprod(1 + x / 9, 1), lax.cumlogsumexp(x, 1), jnp.cumsum(long), jnp.cumsum(n)),
            lax.associative_scan(compose, (jnp.tanh(x), x), axis=1)[1],
            jax.grad(lambda y: jnp.cumsum(y, 1).var())(x),
        )

    return on_each_device(f, normal(3, 37, 5), normal(5000), integers(0, 9, 20000), tolerance=5e-4)


def spectra() -> Program:
    def f(x: Any, cube: Any) -> Any:
        frames = jax.scipy.signal.stft(x, nperseg=16)[2]
        round_trip = jnp.fft.irfftn(jnp.fft.rfftn(cube) * 0.5, cube.shape)
        return (
            *(frames, round_trip, jnp.fft.ifft2(cube, axes=(0, 2)), jnp.fft.hfft(x[:13])),
            *(jax.scipy.fft.dct(x), jax.scipy.signal.fftconvolve(x, x[:7]), jnp.fft.fft(x, 97)),
        )

    return on_each_device(f, normal(60), normal(3, 4, 7))
