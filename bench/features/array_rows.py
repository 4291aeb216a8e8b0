"""The features whose cost grows with the size of their arrays."""

import functools
import shutil
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from case_folder import Array, Case
from feature import (
    RANKS,
    Feature,
    Seconds,
    Setting,
    check_api_results,
    check_close,
    check_command_results,
    command,
    median_seconds,
    reported_seconds,
    require,
    time_api,
    time_command,
    time_runs,
    write_case,
)
from program import Compiled, P, Program, integers, normal, weights

TOKENS = (11, 10_007, 100_070)
WIDTH, VOCABULARY = 43, 1009
# Rows of 1,155 points, and one axis whose length has a large prime factor.
FFT_ROWS, FFT_COLUMNS = (6, 390, 3900), 1155
FFT_POINTS = (1009, 300_007, 3_000_070)
FFT_TOLERANCE = 1e-5


def token_step(x: Any, tokens: Any, table: Any, w: Any) -> Any:
    """Embeds, normalises over all ranks, mixes, and adds up the result by token."""
    x = x + table[tokens]
    x = x - jax.lax.pmean(x.mean(0), "i")
    x = x * jax.lax.rsqrt(jnp.mean(x * x, 1, keepdims=True) + 1e-5)
    x = jax.nn.softmax(jax.nn.silu(x @ w)) + x
    return x, jax.lax.psum(jnp.zeros_like(table).at[tokens].add(x), "i")


def token_program(seed: int, tokens: int) -> Program:
    arguments = [
        (normal(RANKS * tokens, WIDTH, seed=seed), P("i")),
        (integers(0, VOCABULARY, RANKS * tokens, seed=seed), P("i")),
        (normal(VOCABULARY, WIDTH, seed=seed), P()),
        (weights(WIDTH, WIDTH, seed=seed), P()),
    ]
    return Program(token_step, arguments, (P("i"), P()), tolerance=1e-3)


@functools.cache
def compiled_case(seed: int, tokens: int) -> tuple[Compiled, Case]:
    compiled = Compiled(token_program(seed, tokens))
    return compiled, compiled.case("tokens", "compiled")


def execute_with_xla(compiled: Compiled) -> float:
    arguments = compiled.place_arguments()
    return median_seconds(lambda: jax.block_until_ready(compiled.executable(*arguments)))


def execute(setting: Setting, tokens: int) -> Seconds:
    (compiled, case), folder = compiled_case(setting.seed, tokens), setting.folder / "tokens"
    write_case(case, folder)
    repeats = min(1001, 1_500_000 // tokens)
    files = (folder / "module.hlo", "--inputs", folder, "--outputs", folder / "outputs")
    by_command = reported_seconds("run", *files, "--num_repeats", repeats)
    check_command_results(case, folder / "outputs")
    by_api = time_api("execute", folder, repeats)
    check_api_results(case.results, folder, case.tolerance)
    return Seconds(by_command, by_api, execute_with_xla(compiled))


def execute_with_future(setting: Setting, tokens: int) -> Seconds:
    (compiled, case), folder = compiled_case(setting.seed, tokens), setting.folder / "tokens"
    write_case(case, folder)
    by_api = time_api("future", folder)
    check_api_results(case.results, folder, case.tolerance)
    return Seconds(None, by_api, execute_with_xla(compiled))


def run(setting: Setting, tokens: int) -> Seconds:
    program = token_program(setting.seed, tokens)

    def with_xla() -> None:
        jax.clear_caches()
        compiled = Compiled(program)
        jax.block_until_ready(compiled.executable(*compiled.place_arguments()))

    case = compiled_case(setting.seed, tokens)[1]
    return Seconds(*time_runs(case, setting.folder / "tokens"), median_seconds(with_xla))


def record(setting: Setting, tokens: int) -> Seconds:
    case, folder = compiled_case(setting.seed, tokens)[1], setting.folder / "tokens"
    case.write(folder)
    recorded = setting.folder / "recorded"
    flags = ("--inputs", folder, "--record", recorded)
    seconds = time_command("run", folder / "module.hlo", *flags)
    require("1 passed" in command("test", recorded), "a recorded case does not replay")
    check_command_results(case, recorded)
    return Seconds(seconds)


def replay(setting: Setting, tokens: int) -> Seconds:
    compiled_case(setting.seed, tokens)[1].write(setting.folder / "tokens")
    return Seconds(time_command("test", setting.folder / "tokens"))


def write_signal(setting: Setting, shape: tuple[int, ...]) -> tuple[Array, Path]:
    signal = normal(*shape, 2, seed=setting.seed).view(np.complex64)[..., 0]
    folder = setting.folder / "fft"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    signal.tofile(folder / "arg0.raw")
    np.save(folder / "signal.npy", signal)
    return signal, folder


def fft_in_memory(columns: tuple[int, ...], setting: Setting, rows: int) -> Seconds:
    shape = (rows, *columns)
    signal, folder = write_signal(setting, shape)
    by_command = reported_seconds("fft", "--shape", "x".join(map(str, shape)), "--ranks", RANKS)
    by_api = time_api("loaded-fft", folder, *shape)
    check_api_results([np.fft.fftn(signal)], folder, FFT_TOLERANCE)
    return Seconds(by_command, by_api, median_seconds(lambda: np.fft.fftn(signal)))


def fft_of_files(setting: Setting, rows: int) -> Seconds:
    signal, folder = write_signal(setting, (rows, FFT_COLUMNS))
    source, ours, theirs = (folder / f"{name}.npy" for name in ("signal", "ours", "theirs"))
    by_command = time_command("fft", source, ours, "--ranks", RANKS)
    peer = median_seconds(lambda: np.save(theirs, np.fft.fftn(np.load(source))))
    check_close(np.load(ours), np.load(theirs), FFT_TOLERANCE, "the command's spectrum")
    by_api = time_api("whole-fft", folder, *signal.shape)
    check_api_results([np.load(theirs)], folder, FFT_TOLERANCE)
    return Seconds(by_command, by_api, peer)


ROWS = f"rows of {FFT_COLUMNS:,}"
FEATURES = [
    Feature("run a model step", TOKENS, "tokens", run, "XLA"),
    Feature("execute it again", TOKENS, "tokens", execute, "XLA"),
    Feature("execute it with a future", TOKENS, "tokens", execute_with_future, "XLA"),
    Feature("record it", TOKENS, "tokens", record),
    Feature("test it", TOKENS, "tokens", replay),
    Feature("fft of files", FFT_ROWS, ROWS, fft_of_files, "NumPy"),
    Feature("fft again", FFT_ROWS, ROWS, functools.partial(fft_in_memory, (FFT_COLUMNS,)), "NumPy"),
    Feature("fft of one axis", FFT_POINTS, "points", functools.partial(fft_in_memory, ()), "NumPy"),
]
