"""The features whose cost grows with the number of ranks."""

from functools import partial

import numpy as np
from case_folder import Case
from collective_rows import SUM
from feature import Feature, Seconds, Setting, time_api, time_command, time_runs
from peers import Mpi

RANK_COUNTS = (2, 7, 70)
SIMULATED_RANK_COUNTS = (8, 10_080, 100_800)
# Open MPI takes many seconds beyond this.
MOST_FOR_MPI = 7


def start_up(setting: Setting, ranks: int) -> Seconds:
    hlo = f"""HloModule start, replica_count={ranks}\n{SUM}
ENTRY main {{ x = f32[5] parameter(0)
  ROOT y = f32[5] all-reduce(x), replica_groups={{}}, to_apply=sum }}"""
    x = np.random.default_rng(setting.seed).random((ranks, 5), np.float32)
    case = Case("start-up", hlo, [x], [np.tile(x.sum(0), (ranks, 1))], ranks, tolerance=1e-5)
    mpi = Mpi("Open MPI", setting.cache)
    peer = mpi.seconds_to_first_all_reduce(ranks) if ranks <= MOST_FOR_MPI else None
    return Seconds(*time_runs(case, setting.folder / "start"), peer)


def kit(backend: str, _: Setting, ranks: int) -> Seconds:
    return Seconds(api=time_api("kit", backend, ranks))


def predict_fft(_: Setting, ranks: int) -> Seconds:
    side = SIMULATED_RANK_COUNTS[-1]
    flags = ("--shape", f"{side}x{side}", "--ranks", ranks, "--machine", "h100")
    return Seconds(time_command("fft", *flags), time_api("predict-fft", ranks, side, side))


FEATURES = [
    Feature("start up", RANK_COUNTS, "ranks", start_up, "Open MPI"),
    Feature("test kit on threads", RANK_COUNTS, "ranks", partial(kit, "threads")),
    Feature("test kit on processes", RANK_COUNTS, "ranks", partial(kit, "shm")),
    Feature("simulate an fft", SIMULATED_RANK_COUNTS, "ranks", predict_fft),
]
