"""Checks xla_like's binary protos against XLA's, in both directions.

Compares hlo.proto with the descriptors inside jaxlib. Then, for each valid case: XLA reads the
proto that xla_like writes, and must find the module that it parses from the text; and xla_like runs
that proto, XLA's copy of it, and the one that XLA makes of the text.
"""

import argparse
import difflib
import json
import mmap
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jaxlib
from jaxlib import _hlo

ROOT = Path(__file__).resolve().parents[2]
SCHEMA = ROOT / "hlo/proto/hlo.proto"
HLO: Any = _hlo

# In descriptor.proto: a field's type, where it is not sent as a varint.
WIRE_FORMS = {1: "64 bits", 2: "32 bits", 9: "bytes", 11: "bytes", 12: "bytes"}


def varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        value |= (data[at] & 0x7F) << shift
        at, shift = at + 1, shift + 7
        if data[at - 1] < 0x80:
            return value, at


def fields_of(data: bytes) -> dict[int, list[Any]]:
    fields = defaultdict(list)
    at = 0
    while at < len(data):
        tag, at = varint(data, at)
        value, at = varint(data, at)
        is_delimited = tag & 7 == 2
        fields[tag >> 3].append(data[at : at + value] if is_delimited else value)
        at += value if is_delimited else 0
    return fields


def members(scope: dict[int, list[Any]], messages: int, enums: int) -> Iterator[tuple[Any, ...]]:
    """(type, number, description) for all that a file's or a message's descriptor declares."""
    for enum in map(fields_of, scope[enums]):
        for value in map(fields_of, enum[2]):
            yield enum[1][0].decode(), value[2][0], value[1][0].decode().lower()
    for message in map(fields_of, scope[messages]):
        for field in map(fields_of, message[2]):
            form = WIRE_FORMS.get(field[5][0], "varint") + " repeated" * (field[4][0] == 3)
            yield message[1][0].decode(), field[3][0], f"{field[1][0].decode()}: {form}"
        yield from members(message, 3, 4)


def xla_descriptors() -> Iterator[bytes]:
    library = max(Path(jaxlib.__file__).parent.glob("*.so"), key=lambda path: path.stat().st_size)
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as code:
        for name in (b"xla/service/hlo.proto", b"xla/xla_data.proto"):
            begin = code.find(b"\n" + bytes([len(name)]) + name + b"\x12\x03xla")
            yield code[begin : code.find(b"b\x06proto3", begin)]


def compare_schemas() -> list[str]:
    theirs = defaultdict(list)
    for descriptor in xla_descriptors():
        for kind, number, description in members(fields_of(descriptor), 4, 5):
            theirs[kind, number].append(description)
    command = ["protoc", "-o/dev/stdout", f"-I{SCHEMA.parent}", str(SCHEMA)]
    ours = list(members(fields_of(fields_of(subprocess.check_output(command))[1][0]), 4, 5))
    shared = [member for member in ours if member[:2] in theirs]
    print(f"{len(shared)} of hlo.proto's {len(ours)} fields and values are in this jaxlib")
    print("  not:", *(f"{member[0]}.{member[1]}" for member in ours if member not in shared))
    # The value `other` is OTHER, `opaque` OPAQUE_TYPE, `true` TRI_STATE_TRUE and `shard_as` AS.
    return [
        f"{kind} {number} is {description} here, and {theirs[kind, number]} in XLA"
        for kind, number, description in shared
        if not any(
            f"_{description}_" in f"_{other}_" or description == f"shard_{other}"
            for other in theirs[kind, number]
        )
    ]


def canonical_text(module: Any) -> list[str]:
    """The entry with its callees inline, but for names, ids and the spelling of groups."""
    options = HLO.HloPrintOptions.canonical()
    options.print_large_constants = options.print_metadata = True
    options.print_backend_config = options.print_control_dependencies = True
    head, entry = module.to_string(options).split("\nENTRY ")
    tables = {table.split()[0]: table.splitlines() for table in head.split("\n\n") if table.strip()}

    def place(frame: re.Match[str]) -> str:
        location = re.findall(r"=(\d+)", tables["StackFrames"][int(frame[1])])[0]
        file, function, *span = re.findall(r"=(\d+)", tables["FileLocations"][int(location)])
        names = tables["FileNames"][int(file)], tables["FunctionNames"][int(function)]
        return " ".join([name.split(maxsplit=1)[1] for name in names] + span)

    entry = re.sub(r"stack_frame_id=(\d+)", place, entry)
    entry = re.sub(r"replica_groups=(\{[\d,{}]*\}|mesh\[.*?\{.*?\}|\S*<=\S*[])])", "groups", entry)
    return re.sub(r"\._\d+", "", entry).splitlines()


def read(proto: bytes) -> Any:
    return HLO.HloModule.from_serialized_hlo_module_proto(proto)


def copy_case(case: Path, folder: Path) -> Path:
    """Returns where the module goes."""
    folder.mkdir(parents=True)
    for file in [case / "case.json", *case.glob("*.npy")]:
        (folder / file.name).symlink_to(file.resolve())
    return folder / "module.pb"


def exchange(binary: Path, case: Path, folder: Path) -> str:
    """Writes the case with each proto, and returns how XLA's reading of ours differs."""
    settings = json.loads((case / "case.json").read_text())
    ours = copy_case(case, folder / "ours")
    counts = [f"--num_{name}={settings[name]}" for name in ("replicas", "partitions")]
    subprocess.run([binary, "dump", case / "module.hlo", "--proto", ours, *counts], check=True)
    try:
        found = read(ours.read_bytes())
        parsed = HLO.hlo_module_from_text((case / "module.hlo").read_text())
    except RuntimeError as error:
        return str(error)
    theirs = parsed.as_serialized_hlo_module_proto()
    copy_case(case, folder / "xla").write_bytes(theirs)
    copy_case(case, folder / "ours_through_xla").write_bytes(found.as_serialized_hlo_module_proto())
    lines = difflib.unified_diff(canonical_text(parsed), canonical_text(found), n=0)
    return "\n".join(list(lines)[2:8])


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench/xla/run protos", description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="with cases whose modules are text")
    parser.add_argument("--binary", type=Path, default=ROOT / "bazel-bin/xla_like/xla_like")
    options = parser.parse_args()
    problems = compare_schemas()
    cases = [
        text.parent
        for folder in options.folders
        for text in sorted(folder.rglob("module.hlo"))
        if not json.loads(text.with_name("case.json").read_text()).get("error")
    ]
    with tempfile.TemporaryDirectory() as scratch:
        for number, case in enumerate(cases):
            folder = Path(scratch, f"{number}_{case.name}")
            if difference := exchange(options.binary, case, folder):
                problems.append(f"{case}: {difference}")
        print(*problems, f"{len(cases)} modules, {len(problems)} differences", sep="\n", flush=True)
        command = [options.binary, "test", "--backend=threads", scratch]
        sys.exit(subprocess.run(command, check=False).returncode or bool(problems))


if __name__ == "__main__":
    main()
