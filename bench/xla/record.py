"""Runs JAX programs on XLA:CPU, and saves each form of their HLO as a case for `xla_like test`."""

import argparse
import re
from pathlib import Path

import jax
from program import FORMS, PROTO_FORMS, Compiled
from programs import all_programs

MAX_DEVICES = 8


def main() -> None:
    programs = all_programs()
    parser = argparse.ArgumentParser(
        prog="bench/xla/run record", description=__doc__, epilog="Programs: " + " ".join(programs)
    )
    parser.add_argument("folder", type=Path, help="gets a FORM/PROGRAM folder for each case")
    parser.add_argument("filter", nargs="?", default="", help="a regular expression for the names")
    parser.add_argument("--protos", action="store_true", help="binary protos in place of text")
    options = parser.parse_args()
    names = [name for name in programs if re.search(options.filter, name)]
    if not names:
        parser.error(f"no program matches '{options.filter}'")
    jax.config.update("jax_num_cpu_devices", MAX_DEVICES)
    for name in names:
        program = programs[name]()
        with jax.enable_x64(program.x64):
            compiled = Compiled(program)
            forms = list(filter(program.has_form, PROTO_FORMS if options.protos else FORMS))
            for form in forms:
                case = compiled.case(f"{name}, from jax {jax.__version__}", form)
                case.write(options.folder / form / name)
        print(name, *forms, flush=True)


if __name__ == "__main__":
    main()
