"""The transforms that are timed, and how `xla_like fft` runs and is checked on them."""

import json
import math
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from peers import XLA_LIKE, output_of

RANKS = 2


@dataclass(frozen=True)
class Transform:
    """Its name is a shape and any of the words real, double, transposed and tcp, joined by `+`."""

    name: str

    def __post_init__(self) -> None:
        unknown = set(self.name.split("+")[1:]) - {"real", "double", "transposed", "tcp"}
        if unknown or min(self.lengths) < 2:
            raise ValueError(self.name)

    def has(self, word: str) -> bool:
        return word in self.name.split("+")

    @property
    def lengths(self) -> list[int]:
        return [int(length) for length in self.name.split("+")[0].split("x")]

    @property
    def type(self) -> str:
        return "rfft" if self.has("real") else "fft"

    @property
    def repeats(self) -> int:
        return min(max((1 << 26) // math.prod(self.lengths), 5), 500) | 1

    @property
    def error_bound(self) -> float:
        return 1e-14 if self.has("double") else 1e-6

    def command(self) -> list[str]:
        command = [str(XLA_LIKE), "fft", "--json", f"--ranks={RANKS}", f"--type={self.type}"]
        command += ["--backend", "tcp" if self.has("tcp") else "shm"]
        return command + (["--transposed"] if self.has("transposed") else [])

    def time(self) -> dict[str, float]:
        """The command's summary."""
        flags = ["--shape", self.name.split("+")[0], f"--num_repeats={self.repeats}"]
        flags += ["--dtype", "f64" if self.has("real") else "c128"] if self.has("double") else []
        return dict(json.loads(output_of(self.command() + flags)))

    def error(self) -> float:
        """In relative L2 norm, against NumPy in double precision."""
        real = np.float64 if self.has("double") else np.float32
        shape = [*self.lengths, 1 if self.has("real") else 2]
        signal = np.random.default_rng(1).random(shape, dtype=real)
        signal -= 0.5
        signal = (signal if self.has("real") else signal.view(np.result_type(real, 1j)))[..., 0]
        with tempfile.TemporaryDirectory() as folder:
            paths = [str(Path(folder, name)) for name in ("in.npy", "out.npy")]
            np.save(paths[0], signal)
            order = json.loads(output_of(self.command() + paths))["axis_order"]
            if self.has("real"):
                spectrum = np.fft.rfftn(signal.astype(np.float64))
            else:
                spectrum = signal.astype(np.complex128)
                np.fft.fftn(spectrum, out=spectrum)
            norm = np.linalg.norm(spectrum)
            spectrum -= np.load(paths[1], mmap_mode="r").transpose(np.argsort(order))
        return float(np.linalg.norm(spectrum) / norm)


def squares(*sides: int) -> list[str]:
    return [f"{side}x{side}" for side in sides]


SETS = {
    "main": [*squares(4096, 8192), "256x256x256"],
    "wider": [
        *(f"4096x4096+{word}" for word in ("transposed", "real", "double")),
        "3000x5000",
        str(1 << 24),
    ],
    "small": squares(256, 512, 1024, 2048),
    "tcp": ["1024x1024+tcp", "4096x4096+tcp"],
}
