"""Installs, builds and starts FFTW-MPI."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from peers import PEER_ENVIRONMENT, output_of
from transforms import RANKS, Transform

PACKAGES = ["openmpi=5", "fftw=*=mpi_openmpi*"]
SOURCE = Path(__file__).with_name("fftw_mpi_driver.cc")


class FftwMpi:
    """From conda-forge. Its plans are kept on disk, as measuring them takes minutes."""

    def __init__(self, cache: Path) -> None:
        self.prefix = cache / "fftw-openmpi-5"
        if not (self.prefix / "bin/mpirun").exists():
            if shutil.which("micromamba") is None:
                sys.exit("Installing FFTW-MPI needs micromamba; or pass --peers xla.")
            command = ["micromamba", "create", "-qy", "-p", str(self.prefix), "-c", "conda-forge"]
            subprocess.run([*command, *PACKAGES], check=True, stdout=sys.stderr)

    def driver(self, double: bool) -> Path:
        library = "fftw3" if double else "fftw3f"
        driver = self.prefix / f"{library}_driver"
        if not driver.exists() or driver.stat().st_mtime < SOURCE.stat().st_mtime:
            command = ["g++", "-std=c++20", "-O2", *(["-DXL_DOUBLE"] if double else [])]
            command += [f"-isystem{self.prefix}/include", str(SOURCE), f"-L{self.prefix}/lib"]
            command += [f"-Wl,-rpath,{self.prefix}/lib", f"-l{library}_mpi", f"-l{library}"]
            subprocess.run([*command, "-lmpi", "-o", driver], check=True)
        return driver

    def run(self, transform: Transform, repeats: int) -> str:
        command = [str(self.prefix / "bin/mpirun"), "-n", str(RANKS), "--bind-to", "core"]
        command += ["--mca", "pml", "ob1", "--mca", "btl_tcp_if_include", "lo"]
        command += ["--mca", "btl", "self,tcp" if transform.has("tcp") else "self,sm"]
        command += [str(self.driver(transform.has("double")))]
        command += [str(self.wisdom(transform)), str(repeats), transform.type]
        command += ["transposed" if transform.has("transposed") else "natural"]
        return output_of([*command, *map(str, transform.lengths)], PEER_ENVIRONMENT)

    def wisdom(self, transform: Transform) -> Path:
        return self.prefix / f"{transform.name}.wisdom"

    def plan(self, transform: Transform) -> None:
        if not self.wisdom(transform).exists():
            print(f"FFTW plans {transform.name}", file=sys.stderr)
            self.run(transform, 0)

    def time(self, transform: Transform) -> float:
        """In microseconds."""
        row = json.loads(self.run(transform, transform.repeats))
        if row["error"] > 100 * transform.error_bound:
            sys.exit(f"FFTW-MPI has an error of {row['error']} on {transform.name}")
        return float(row["median_us"])
