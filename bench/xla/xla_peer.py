"""XLA:CPU in processes of its own, which sleep while something else is being timed."""

import functools
import multiprocessing
import os
import socket
import statistics
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import jax
from program import Compiled
from workloads import RANKS, WORKLOADS

# The ranks are threads of one process; the same on one core, where waking a peer costs less; or
# processes that talk over Gloo.
KINDS = ("threads", "1 core", "gloo")

# Keeps freed buffers mapped, which spares XLA the page faults of each execution.
ALLOCATOR_SETTINGS = {
    "MALLOC_MMAP_THRESHOLD_": str(1 << 32),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 32),
    "MALLOC_ARENA_MAX": "1",
}


class Worker:
    """The state of one of XLA's processes. `Peer` calls these methods by name."""

    def load(self, name: str) -> int:
        self._name = name
        self._compiled = Compiled(WORKLOADS[name]())
        self._arguments = self._compiled.place_arguments()
        return self._compiled.peak_bytes()

    def write_case(self, form: str, folder: Path) -> None:
        self._compiled.case(self._name, form).write(folder)

    def time(self, repeats: int) -> list[float]:
        seconds = []
        for _ in range(repeats + 1):
            start = time.perf_counter()
            jax.block_until_ready(self._compiled.executable(*self._arguments))
            seconds.append(time.perf_counter() - start)
        return seconds[1:]


def join_over_gloo(address: str, process_id: int) -> None:
    # JAX has no setting for Gloo's interface, and would listen on the host's own address.
    extension: Any = jax._src.lib._jax  # type: ignore[attr-defined]
    extension.make_gloo_tcp_collectives = functools.partial(
        extension.make_gloo_tcp_collectives, interface="lo"
    )
    jax.distributed.initialize(address, RANKS, process_id, coordinator_bind_address=address)


def serve(connection: Connection, kind: str, address: str, process_id: int) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Gloo announces each connection.
    if kind == "gloo":
        join_over_gloo(address, process_id)
    else:
        jax.config.update("jax_num_cpu_devices", RANKS)
    if kind == "1 core":
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    worker = Worker()
    while True:
        method, arguments = connection.recv()
        connection.send(getattr(worker, method)(*arguments))


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


class Peer:
    """XLA in one of KINDS."""

    def __init__(self, kind: str) -> None:
        context = multiprocessing.get_context("spawn")
        address = free_address()
        self._connections = []
        self._processes = []
        os.environ.update(ALLOCATOR_SETTINGS)
        for process_id in range(RANKS if kind == "gloo" else 1):
            ours, theirs = context.Pipe()
            self._connections.append(ours)
            self._processes.append(
                context.Process(target=serve, args=(theirs, kind, address, process_id))
            )
            self._processes[-1].start()
            theirs.close()
        for name in ALLOCATOR_SETTINGS:
            del os.environ[name]

    def close(self) -> None:
        for process in reversed(self._processes):
            process.kill()
            process.join()

    def call(self, method: str, *arguments: object) -> list[Any]:
        """Returns each process's answer."""
        for connection in self._connections:
            connection.send((method, arguments))
        return [connection.recv() for connection in self._connections]

    def median_us(self, repeats: int) -> float:
        """Of the slowest process."""
        slowest = map(max, zip(*self.call("time", repeats), strict=True))
        return float(statistics.median(slowest)) * 1e6
