"""The features whose cost grows with the length of a module."""

import json
from functools import partial
from pathlib import Path
from typing import Any

import jax
from feature import (
    RANKS,
    Feature,
    Seconds,
    Setting,
    command,
    median_seconds,
    require,
    time_api,
    time_command,
    time_runs,
)
from generated_module import generate
from jaxlib import xla_client

SIZES = (53, 10_007, 100_070)
XLA: Any = xla_client
# XLA takes minutes beyond this.
LONGEST_FOR_XLA = 1000


def module_file(setting: Setting, size: int) -> Path:
    file = setting.folder / "generated.hlo"
    file.write_text(str(generate(setting.seed, size).hlo))
    return file


def as_proto(text: str) -> bytes:
    return bytes(XLA.hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto())


def parse(setting: Setting, size: int) -> Seconds:
    file = module_file(setting, size)
    peer = median_seconds(partial(XLA.hlo.hlo_module_from_text, file.read_text()))
    return Seconds(None, time_api("read", file), peer)


def read_proto(setting: Setting, size: int) -> Seconds:
    file = setting.folder / "generated.pb"
    file.write_bytes(proto := as_proto(module_file(setting, size).read_text()))
    peer = median_seconds(partial(XLA.hlo.HloModule.from_serialized_hlo_module_proto, proto))
    return Seconds(None, time_api("read", file), peer)


def compile_with_xla(text: str) -> float:
    module = XLA._xla.mlir.hlo_to_stablehlo(as_proto(text))
    options = XLA.CompileOptions()
    options.num_replicas = RANKS
    devices = jax.devices()[:RANKS]
    return median_seconds(lambda: devices[0].client.compile_and_load(module, devices, options))


def compile_module(setting: Setting, size: int) -> Seconds:
    file = module_file(setting, size)
    peer = compile_with_xla(file.read_text()) if size <= LONGEST_FOR_XLA else None
    return Seconds(None, time_api("compile", file), peer)


def inspect(name: str, flags: tuple[str, ...], setting: Setting, size: int) -> Seconds:
    file = module_file(setting, size)
    return Seconds(time_command(name, file, *flags), time_api(name, file))


def check_proto(setting: Setting, size: int) -> Seconds:
    file, text = setting.folder / "generated.pb", module_file(setting, size)
    file.write_bytes(as_proto(text.read_text()))
    if size < SIZES[-1]:
        plans = [json.loads(command("check", each, "--json"))["memory"] for each in (file, text)]
        require(plans[0] == plans[1], "a proto and its text are planned differently")
    return Seconds(time_command("check", file), time_api("check", file))


def run(setting: Setting, size: int) -> Seconds:
    return Seconds(*time_runs(generate(setting.seed, size), setting.folder / "long"))


FEATURES = [
    Feature(name, SIZES, "instructions", measure, peer)
    for name, measure, peer in (
        ("parse text", parse, "XLA"),
        ("read a proto", read_proto, "XLA"),
        ("compile", compile_module, "XLA"),
        ("check text", partial(inspect, "check", ()), ""),
        ("check a proto", check_proto, ""),
        ("dump", partial(inspect, "dump", ()), ""),
        ("simulate a module", partial(inspect, "simulate", ("--machine", "tpu-v5p")), ""),
        ("run a long module", run, ""),
    )
]
