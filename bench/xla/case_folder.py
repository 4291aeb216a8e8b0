"""Writes the case folders that `xla_like test` reads."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Array = npt.NDArray[Any]


@dataclass(frozen=True)
class Case:
    """A module with its arguments and results, each stacked over the ranks."""

    about: str
    hlo: str | bytes  # Text, or a binary proto.
    arguments: Sequence[Array]
    results: Sequence[Array]
    replicas: int = 1
    partitions: int = 1
    tolerance: float = 0.0
    oracle: str = "xla"

    def write(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        if isinstance(self.hlo, str):
            (folder / "module.hlo").write_text(self.hlo)
        else:
            (folder / "module.pb").write_bytes(self.hlo)
        settings = {
            "replicas": self.replicas,
            "partitions": self.partitions,
            "rtol": self.tolerance,
            "atol": self.tolerance,
            "about": self.about,
            "oracle": self.oracle,
        }
        (folder / "case.json").write_text(json.dumps(settings) + "\n")
        for stem, arrays in (("arg", self.arguments), ("out", self.results)):
            for index, array in enumerate(arrays):
                np.save(folder / f"{stem}{index}.npy", array)
