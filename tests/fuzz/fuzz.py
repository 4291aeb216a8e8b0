"""Runs the fuzzers under libFuzzer, ASan and UBSan. `./dev fuzz` builds the tests that this needs.

Only the sources that a fuzzer is aimed at are compiled with instruments. They are linked ahead of
the libraries that Bazel built for its test, which supply the rest.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

COMPILER = "clang++-22"
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
MODULES = [
    "tests/fuzz/modules.cc",
    "hlo/*.cc",
    "hlo/inference/*.cc",
    "hlo/passes/*.cc",
    "hlo/text/*.cc",
    "runtime/*lowering.cc",
    "runtime/view_folding.cc",
]
SOURCES = {
    "hlo": MODULES,
    "proto": [*MODULES, "hlo/proto/*.cc"],
    "npy": ["xla_like/io/npy_*.cc", "xla_like/io/s*.cc", "hlo/shape.cc"],
    "wire": [
        "tests/fuzz/wire/*.cc",
        "core/operation.cc",
        "core/schedules/topology.cc",
        "core/signature.cc",
        "runtime/timeline.cc",
        *(f"runtime/distributed/{name}.cc" for name in ["job_state", "meeting_place", "roster"]),
        *(
            f"backends/cpu/collectives/{name}.cc"
            for name in [
                "flight/bulletin",
                "flight/deadlock",
                "flight/report",
                "gloo/frame_slots",
                "hierarchy/placement",
                "network/block_layout",
                "network/network_transport",
                "network/s*",
                "shm/local_socket",
                "shm/meeting",
                "shm/rendezvous",
                "tcp/gossip",
                "tcp/s*",
            ]
        ),
    ],
}


def is_current(made: Path) -> bool:
    """Whether an object is newer than all the files that it was compiled from."""
    if not made.exists():
        return False
    words = made.with_suffix(".d").read_text().replace("\\\n", " ").split(": ", 1)[1]
    inputs = [Path(word.replace("\0", " ")) for word in words.replace("\\ ", "\0").split()]
    return all(path.exists() and path.stat().st_mtime < made.stat().st_mtime for path in inputs)


def compile_source(source: Path, folder: Path) -> Path:
    made = folder / "objects" / source.with_suffix(".o")
    if not is_current(made):
        made.parent.mkdir(parents=True, exist_ok=True)
        # The coverage of a mutator would only distract.
        coverage = [] if source.stem == "mutation" else ["-fsanitize=fuzzer-no-link"]
        flags = ["-std=c++20", "-O1", "-gline-tables-only", "-DNDEBUG", "-w", "-MMD"]
        includes = ["-I.", f"-I{folder}/ours", f"-I{folder}/generated"]
        command = [COMPILER, *flags, *SANITIZERS, *coverage, *includes, "-c", str(source)]
        subprocess.run([*command, "-o", str(made)], check=True)
    return made


def libraries_of(test: Path) -> list[str]:
    """The libraries that Bazel links the test with."""
    words = test.with_name(f"{test.name}-2.params").read_text().splitlines()
    return [
        word
        for word in words
        if word.startswith("-l") or word.endswith((".a", ".lo", ".o", "-lib", "-archive"))
        if not word.endswith((f"/{test.name}.o", "/replay_main.o"))
    ]


def build(name: str, folder: Path) -> Path:
    for link, target in {"ours": Path.cwd(), "generated": Path("bazel-bin").resolve()}.items():
        (folder / link).mkdir(parents=True, exist_ok=True)
        (folder / link / "xla_like").unlink(missing_ok=True)
        (folder / link / "xla_like").symlink_to(target)
    own = [f"tests/fuzz/{stem}.cc" for stem in [f"{name}_fuzzer", "libfuzzer_hooks", "mutation"]]
    sources = [
        source
        for pattern in own + SOURCES[name]
        for source in sorted(Path().glob(pattern))
        if not source.stem.endswith("_test")
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        objects = list(pool.map(lambda source: str(compile_source(source, folder)), sources))
    program = folder / name / "fuzzer"
    (folder / name / "seeds").mkdir(parents=True, exist_ok=True)
    linker = ["--ld-path=ld.lld-14", "-Wl,--allow-multiple-definition"]
    flags = ["-fsanitize=fuzzer", *SANITIZERS, *linker]
    libraries = libraries_of(Path(f"bazel-bin/tests/fuzz/{name}_fuzzer"))
    subprocess.run([COMPILER, *flags, *objects, *libraries, "-o", str(program)], check=True)
    return program


def fuzz(name: str, program: Path, seconds: int, corpus: str) -> bool:
    folder = program.parent
    subprocess.run(
        [f"bazel-bin/tests/fuzz/{name}_fuzzer", "--export", str(folder)],
        env=os.environ | {"XLA_LIKE_MORE_SEEDS": f"{corpus}/*/*/module.hlo"},
        check=True,
    )
    (folder / "found").mkdir(exist_ok=True)
    flags = [
        f"-max_total_time={seconds}",
        f"-dict={folder}/dictionary",
        f"-artifact_prefix={folder}/",
        "-max_len=8192",
        "-timeout=30",
        "-verbosity=0",
        "-print_funcs=0",
        "-print_final_stats=1",
    ]
    print(f"Fuzzing {name} for {seconds} s with {program}", flush=True)
    command = [str(program), *flags, f"{folder}/found", f"{folder}/seeds"]
    environment = os.environ | {"ASAN_SYMBOLIZER_PATH": "/usr/bin/llvm-symbolizer-14"}
    return subprocess.run(command, env=environment, check=False).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("name", nargs="?", choices=[*SOURCES, "all"], default="all")
    parser.add_argument("seconds", nargs="?", type=int, default=60, help="for each fuzzer")
    parser.add_argument("--cache", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--corpus", required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.seconds < 1:
        parser.error("expected at least 1 second")
    os.chdir(Path(__file__).resolve().parents[2])
    names = list(SOURCES) if options.name == "all" else [options.name]
    folder = options.cache / "fuzz"
    passed = [fuzz(name, build(name, folder), options.seconds, options.corpus) for name in names]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
