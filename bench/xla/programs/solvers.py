"""Linear algebra, and iterations with control flow."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from case_folder import Array
from jax import lax
from jax.experimental.ode import odeint
from jax.scipy import linalg
from program import P, Program, integers, normal, on_each_device, ring


def _positive(a: Any) -> Any:
    return a @ jnp.swapaxes(a, -1, -2).conj() / a.shape[-1] + jnp.eye(a.shape[-2])


def _complex(*shape: int) -> Array:
    return (normal(*shape) + 1j * normal(*shape, seed=1)).astype(np.complex64)


def gaussian_process() -> Program:
    def f(x: Any, y: Any) -> Any:
        def evidence(scale: Any) -> Any:
            kernel = jnp.exp(-((x[:, None] - x) ** 2) * scale) + 0.5 * jnp.eye(x.size)
            factor = jnp.linalg.cholesky(kernel)
            return y @ linalg.cho_solve((factor, True), y) + 2 * jnp.log(jnp.diag(factor)).sum()

        return lax.pmean(jax.value_and_grad(evidence)(0.7), "i")

    return on_each_device(f, normal(24), normal(24, seed=1))


def triangular_systems() -> Program:
    def f(*arrays: Any) -> Any:
        return [
            lax.linalg.triangular_solve(
                _positive(a),
                a,
                left_side=bool(mode & 1),
                lower=bool(mode & 2),
                transpose_a=bool(mode & 4),
                conjugate_a=mode in (3, 5, 6),
                unit_diagonal=mode % 3 == 0,
            )
            for a in arrays
            for mode in range(8)
        ], [jnp.linalg.cholesky(sign * _positive(a)) for a in arrays for sign in (1, -1)]

    return on_each_device(f, normal(3, 5, 5), _complex(4, 4))


def linear_systems() -> Program:
    def f(a: Any, b: Any) -> Any:
        a = a + 3 * jnp.eye(6)[::-1]
        return jnp.linalg.solve(a, b), jnp.linalg.inv(a), jnp.linalg.slogdet(a)

    return on_each_device(f, normal(2, 6, 6), normal(2, 6, 3), tolerance=1e-3)


def tall_qr() -> Program:
    def f(a: Any) -> Any:
        local, small = jnp.linalg.qr(a)
        stacked, r = jnp.linalg.qr(lax.all_gather(small, "i", tiled=True))
        return local @ lax.dynamic_slice_in_dim(stacked, 4 * lax.axis_index("i"), 4), r

    return on_each_device(f, normal(10, 4), devices=3)


def principal_components() -> Program:
    def f(x: Any) -> Any:
        values, vectors = jnp.linalg.eigh(lax.pmean(x.T @ x, "i") / len(x))
        root = (vectors * jnp.sqrt(values)) @ vectors.T
        return values, root, jnp.linalg.svd(x, compute_uv=False), jnp.linalg.pinv(x)

    return on_each_device(f, normal(12, 5))


def kalman_filter() -> Program:
    def f(readings: Any, dynamics: Any) -> Any:
        def step(state: Any, reading: Any) -> Any:
            mean, spread = dynamics @ state[0], dynamics @ state[1] @ dynamics.T + jnp.eye(3)
            gain = linalg.solve(spread + jnp.eye(3), spread, assume_a="pos").T
            mean = mean + gain @ (reading - mean)
            return (mean, spread - gain @ spread), mean

        return lax.scan(step, (jnp.zeros(3), jnp.eye(3)), readings)

    x, a = normal(9, 3, dtype=np.float64), normal(3, 3, scale=0.5, dtype=np.float64)
    return on_each_device(f, x, a, x64=True, tolerance=1e-10)


def power_iteration() -> Program:
    def f(rows: Any) -> Any:
        def step(state: Any) -> Any:
            product = lax.all_gather(jnp.abs(rows) @ state[0], "i", tiled=True)
            vector = product / jnp.linalg.norm(product)
            return vector, jnp.abs(vector - state[0]).max(), state[2] + 1

        return lax.while_loop(lambda s: s[1] > 1e-2, step, (jnp.ones(35), 1.0, 0))

    return on_each_device(f, normal(5, 35), devices=7)


def adaptive_ode() -> Program:
    def f(start: Any) -> Any:
        def pendulum(state: Any, _: Any) -> Any:
            return jnp.stack([state[1], -jnp.sin(state[0])])

        return odeint(pendulum, start, jnp.linspace(0, 2, 5), rtol=1e-6, atol=1e-6)

    return on_each_device(f, normal(2, 3))


def n_body() -> Program:
    def f(position: Any, velocity: Any) -> Any:
        def energy(mine: Any, others: Any) -> Any:
            return -lax.rsqrt(((mine[:, None] - others) ** 2).sum(-1) + 0.1).sum()

        def visit(_: Any, state: Any) -> Any:
            force = state[1] - jax.grad(energy)(position, state[0])
            return lax.ppermute(state[0], "i", ring(3)), force

        force = lax.fori_loop(0, 3, visit, (position, jnp.zeros_like(position)))[1]
        return position + 0.01 * velocity, velocity + 0.01 * force

    return on_each_device(f, normal(11, 3), normal(11, 3, seed=1), devices=3)


def k_means() -> Program:
    def f(points: Any, centres: Any) -> Any:
        def step(centres: Any, _: Any) -> Any:
            nearest = ((points[:, None] - centres) ** 2).sum(-1).argmin(1)
            counts = jnp.bincount(nearest, length=4)
            return jax.ops.segment_sum(points, nearest, 4) / jnp.maximum(counts, 1)[:, None], counts

        return lax.scan(step, centres, length=4)

    return Program(f, [(normal(60, 3), P("i")), (normal(4, 3), P())], P(), {"i": 6}, "jit")


def branches() -> Program:
    def f(n: Any, x: Any) -> Any:
        def collatz(start: Any) -> Any:
            def step(state: Any) -> Any:
                return lax.cond(state[0] % 2, lambda v: 3 * v + 1, lambda v: v // 2, state[0]), (
                    state[1] + 1
                )

            return lax.while_loop(lambda state: state[0] > 1, step, (start, 0))[1]

        choices = (jnp.sin, jnp.cumsum, lambda v: v[::-1])
        chosen = lax.switch(lax.axis_index("i") - 1, choices, x)
        shared = lax.cond(lax.pmax(n[0], "i") > 5, lambda: lax.psum(x, "i"), lambda: x)
        return jax.vmap(collatz)(n), lax.map(collatz, n), chosen, shared

    return on_each_device(f, integers(1, 40, 6), normal(7), devices=5)


def viterbi() -> Program:
    def f(emissions: Any, transitions: Any) -> Any:
        def forward(best: Any, emission: Any) -> Any:
            paths = best[:, None] + transitions
            return paths.max(0) + emission, paths.argmax(0)

        best, links = lax.scan(forward, emissions[0], emissions[1:])
        return lax.scan(lambda at, link: (link[at], at), best.argmax(), links, reverse=True)

    return on_each_device(f, normal(14, 5), normal(5, 5))


def tridiagonal_systems() -> Program:
    def f(bands: Any, b: Any) -> Any:
        below, above = bands[0].at[0].set(0), bands[2].at[-1].set(0)
        return lax.linalg.tridiagonal_solve(below, bands[1] + 5, above, b)

    return on_each_device(f, normal(3, 9), normal(9, 2))


def complex_factorisations() -> Program:
    def f(a: Any, b: Any) -> Any:
        u, s, vh = jnp.linalg.svd(a)
        values, vectors = jnp.linalg.eigh(_positive(a), UPLO="U")
        return (
            *(jnp.linalg.qr(a, "complete"), linalg.lu(a), (u[:, :3] * s) @ vh, values),
            (vectors * values) @ vectors.conj().T,
            *(jnp.linalg.lstsq(a, b)[0], linalg.expm(a[:3] / 2), jnp.linalg.det(a[:3] @ a[:3])),
        )

    return on_each_device(f, _complex(5, 3), _complex(5), tolerance=1e-3)
