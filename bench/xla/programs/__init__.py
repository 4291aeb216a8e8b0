"""JAX programs for `record`: each public function of these modules that takes no arguments."""

import inspect
from collections.abc import Callable
from functools import partial

from program import Program

from programs import indexing, large_shapes, layers, meshes, numerics, randomness, solvers
from programs.random_chains import random_chain

NUM_RANDOM_CHAINS = 100


def all_programs() -> dict[str, Callable[[], Program]]:
    written: dict[str, Callable[[], Program]] = {
        name: function
        for module in (indexing, large_shapes, layers, meshes, numerics, randomness, solvers)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__
        and not name.startswith("_")
        and not inspect.signature(function).parameters
    }
    chains = {f"chain_{i:03}": partial(random_chain, i) for i in range(NUM_RANDOM_CHAINS)}
    return written | chains
