"""Adds random collectives to a module, and works out their results with NumPy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from case_folder import Array
from module_writer import ModuleWriter, Value, braces, one_or_tuple, tuple_of

REDUCERS: dict[str, Any] = {
    "add": np.add,
    "multiply": np.multiply,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
WIDE_TYPES = {"p": np.bool, "s": np.int64, "u": np.uint64, "c": np.complex128}
# A function of the members' arrays, stacked in group order, that stacks their results.
GroupFunction = Callable[[Array], Array]


@dataclass(frozen=True)
class Groups:
    attributes: str
    ranks: list[list[int]]

    @property
    def size(self) -> int:
        return len(self.ranks[0])

    def apply(self, function: GroupFunction, data: Array) -> Array:
        results = np.concatenate([function(data[group]) for group in self.ranks])
        return results[np.argsort(np.concatenate(self.ranks))]


def _id_groups(module: ModuleWriter, count: int, allow_empty: bool) -> tuple[str, list[list[int]]]:
    if allow_empty and module.chance(0.15):
        return "{}", [list(range(count))]
    divisors = [d for d in range(1, count + 1) if count % d == 0]
    size = module.random.choices(divisors, divisors)[0]
    if module.chance(0.3):
        rows = module.random.choice(divisors)
        ids = np.arange(count).reshape(rows, -1).T.reshape(-1, size).tolist()
        return f"[{count // size},{size}]<=[{rows},{count // rows}]T(1,0)", ids
    if module.chance(0.2):
        inner = module.random.choice([d for d in divisors if size % d == 0])
        mesh = f"mesh['x'={inner},'y'={count // size},'z'={size // inner}] {{'z','x'}}"
        grid = np.arange(count).reshape(inner, count // size, -1)
        return mesh, grid.transpose(1, 2, 0).reshape(-1, size).tolist()
    ids = np.reshape(module.shuffled(count), (-1, size)).tolist()
    return braces(ids), ids


def _lanes(module: ModuleWriter) -> tuple[str, list[list[int]]]:
    """Picks cross-replica or cross-partition. Each lane lists the ranks that the ids stand for."""
    grid = np.arange(module.ranks).reshape(module.replicas, module.partitions)
    if module.random.randrange(module.replicas + module.partitions - 2) < module.replicas - 1:
        return "", grid.T.tolist()
    return module.new_channel() + ", ", grid.tolist()


def lane_groups(module: ModuleWriter) -> Groups:
    channel, lanes = _lanes(module)
    text, ids = _id_groups(module, len(lanes[0]), allow_empty=True)
    ranks = [[lane[i] for i in group] for lane in lanes for group in ids]
    return Groups(f"{channel}replica_groups={text}", ranks)


def reduction_groups(module: ModuleWriter) -> Groups:
    """In one of the modes of all-reduce, all-gather and reduce-scatter."""
    partitions = module.partitions
    if module.chance(0.4):
        text, ids = _id_groups(module, module.ranks, allow_empty=False)
        flattened = "use_global_device_ids=true"
        return Groups(f"{module.new_channel()}, replica_groups={text}, {flattened}", ids)
    text, ids = _id_groups(module, module.replicas, allow_empty=True)
    if module.chance(0.5):
        ranks = [[r * partitions + p for r in group for p in range(partitions)] for group in ids]
        return Groups(f"{module.new_channel()}, replica_groups={text}", ranks)
    ranks = [[r * partitions + p for r in group] for group in ids for p in range(partitions)]
    return Groups(f"replica_groups={text}", ranks)


def _emit(
    module: ModuleWriter, opcode: str, operands: Sequence[Value], rest: str, arrays: list[Array]
) -> list[Value]:
    """In the plain form, or as a start and a done."""
    shapes = [module.shape_of(data) for data in arrays]
    is_tuple = len(arrays) > 1 or (opcode == "all-to-all" and "dimensions" not in rest)
    shape = tuple_of(shapes) if is_tuple else shapes[0]
    call = f"({', '.join(value.name for value in operands)}), {rest}"
    if module.chance(0.3):
        inputs = [value.shape for value in operands]
        own_pair = opcode in ("all-gather", "collective-permute")
        state = tuple_of([one_or_tuple(inputs) if own_pair else tuple_of(inputs), shape])
        start = module.line(shape if opcode == "all-reduce" else state, f"{opcode}-start{call}")
        name = module.line(shape, f"{opcode}-done({start})")
    else:
        name = module.line(shape, opcode + call)
    return module.unpack(name, shapes, arrays) if is_tuple else [Value(name, shape, arrays[0])]


def _reducer(module: ModuleWriter, values: Sequence[Value]) -> tuple[str, GroupFunction]:
    type_name = values[0].type
    integer = type_name[0] in "su"
    opcodes = ["and", "or", "xor"] if integer or type_name == "pred" else []
    if type_name != "pred":
        opcodes += ["add"] * 3 + ([] if type_name[0] == "c" else ["minimum", "maximum"])
        opcodes += ["multiply"] * (integer or all(v in module.parameters for v in values))
    opcode = module.random.choice(opcodes)
    scalar = f"{type_name}[]"
    root = f"ROOT c = {scalar} {opcode}({module.random.choice(['a, b', 'b, a'])})"
    if opcode == "maximum" and integer and module.chance(0.5):
        root = f"p = pred[] compare(a, b), direction=GT\n  ROOT c = {scalar} select(p, a, b)"
    body = f"  a = {scalar} parameter(0)\n  b = {scalar} parameter(1)\n  {root}\n"
    wide = WIDE_TYPES.get(type_name[0], np.float64)

    def reduce(members: Array) -> Array:
        return np.asarray(REDUCERS[opcode].reduce(members.astype(wide))).astype(members.dtype)

    return f"to_apply={module.computation(body)}", reduce


def all_reduce(module: ModuleWriter, values: Sequence[Value], groups: Groups) -> list[Value]:
    to_apply, reduce = _reducer(module, values)
    arrays = [groups.apply(lambda m: np.stack([reduce(m)] * len(m)), v.data) for v in values]
    return _emit(module, "all-reduce", values, f"{groups.attributes}, {to_apply}", arrays)


def all_gather(
    module: ModuleWriter, values: Sequence[Value], groups: Groups, axis: int
) -> list[Value]:
    def gather(members: Array) -> Array:
        return np.stack([np.concatenate(list(members), axis)] * len(members))

    arrays = [groups.apply(gather, value.data) for value in values]
    return _emit(
        module, "all-gather", values, f"{groups.attributes}, dimensions={{{axis}}}", arrays
    )


def reduce_scatter(
    module: ModuleWriter, values: Sequence[Value], groups: Groups, axis: int
) -> list[Value]:
    to_apply, reduce = _reducer(module, values)
    arrays = [
        groups.apply(lambda m: np.stack(np.split(reduce(m), len(m), axis)), v.data) for v in values
    ]
    rest = f"{groups.attributes}, dimensions={{{axis}}}, {to_apply}"
    return _emit(module, "reduce-scatter", values, rest, arrays)


def all_to_all(module: ModuleWriter, value: Value, groups: Groups, axis: int) -> list[Value]:
    def exchange(members: Array) -> Array:
        blocks = np.split(members, len(members), axis + 1)
        return np.stack([np.concatenate(list(block), axis) for block in blocks])

    rest = f"{groups.attributes}, dimensions={{{axis}}}"
    return _emit(module, "all-to-all", [value], rest, [groups.apply(exchange, value.data)])


def tuple_all_to_all(module: ModuleWriter, values: Sequence[Value], groups: Groups) -> list[Value]:
    sent = np.stack([value.data for value in values], 1)
    received = list(groups.apply(lambda m: m.swapaxes(0, 1), sent).swapaxes(0, 1))
    return _emit(module, "all-to-all", values, groups.attributes, received)


def collective_broadcast(module: ModuleWriter, value: Value) -> list[Value]:
    groups = lane_groups(module)
    data = groups.apply(lambda m: np.stack([m[0]] * len(m)), value.data)
    return _emit(module, "collective-broadcast", [value], groups.attributes, [data])


def _moved(value: Value, lanes: list[list[int]], pairs: list[tuple[int, int]]) -> Array:
    data = np.zeros_like(value.data)
    for lane in lanes:
        for source, target in pairs:
            data[lane[target]] = value.data[lane[source]]
    return data


def _pairs(module: ModuleWriter, count: int) -> list[tuple[int, int]]:
    pairs = list(zip(module.shuffled(count), module.shuffled(count), strict=True))
    return pairs[: module.random.randint(1, 2 * count)]


def collective_permute(module: ModuleWriter, values: Sequence[Value]) -> list[Value]:
    channel, lanes = _lanes(module)
    pairs = _pairs(module, len(lanes[0]))
    arrays = [_moved(value, lanes, pairs) for value in values]
    rest = f"{channel}source_target_pairs={braces(pairs)}"
    return _emit(module, "collective-permute", values, rest, arrays)


def send_and_recv(module: ModuleWriter, value: Value) -> list[Value]:
    channel, lanes = _lanes(module)
    pairs = _pairs(module, len(lanes[0]))
    rest = f"{channel}frontend_attributes={{_xla_send_recv_source_target_pairs={braces(pairs)}}}"
    state = tuple_of([value.shape, "u32[]", "token[]"])
    token = module.line("token[]", "after-all()")
    recv = module.line(state, f"recv({token}), {rest}")
    send = module.line(state, f"send({value.name}, {token}), {rest}")
    suffix = ", " + channel.removesuffix(", ") if channel else ""
    done = module.line(tuple_of([value.shape, "token[]"]), f"recv-done({recv}){suffix}")
    module.line("token[]", f"send-done({send}){suffix}")
    return module.unpack(done, [value.shape], [_moved(value, lanes, pairs)])


def ragged_all_to_all(module: ModuleWriter, value: Value) -> list[Value]:
    groups = lane_groups(module)
    rows, each = value.dims[0], module.random.randint(1, 2)
    slots = groups.size * each
    output = module.small_numbers(value.type, (slots * rows + 1, *value.dims[1:]))
    data = output.data.copy()
    tables = np.zeros((4, module.ranks, slots), module.random.choice([np.int32, np.int64]))
    places = [module.shuffled(slots) for _ in range(module.ranks)]
    for group in groups.ranks:
        for source, target, part in np.ndindex(groups.size, groups.size, each):
            size = module.random.randint(0, rows)
            start = module.random.randint(0, rows - size)
            place = places[group[target]][source * each + part] * rows
            tables[:3, group[source], target * each + part] = start, size, place
            tables[3, group[target], source * each + part] = size
            data[group[target], place : place + size] = value.data[group[source], start:][:size]
    operands = [value, output, *map(module.parameter, tables)]
    return _emit(module, "ragged-all-to-all", operands, groups.attributes, [data])


def own_slice(module: ModuleWriter, value: Value, groups: Groups, axis: int) -> list[Value]:
    """The block of `value` at each rank's position in its group, or at the opposite one."""
    width = value.dims[axis] // groups.size
    order = module.random.choice([1, 1, -1])
    starts = groups.apply(lambda m: np.arange(len(m))[::order] * width, np.zeros(module.ranks))
    stride = module.line("u32[]", f"constant({module.partitions})")
    row = module.line("u32[]", f"multiply({module.line('u32[]', 'replica-id()')}, {stride})")
    rank = module.line("u32[]", f"add({row}, {module.line('u32[]', 'partition-id()')})")
    table = module.line(f"s32[{module.ranks}]", f"constant({braces(starts.tolist())})")
    entry = module.line("s32[1]", f"dynamic-slice({table}, {rank}), dynamic_slice_sizes={{1}}")
    indices = [module.line("s32[]", "constant(0)")] * len(value.dims)
    indices[axis] = module.line("s32[]", f"reshape({entry})")
    blocks = [v.take(range(s, s + width), axis) for v, s in zip(value.data, starts, strict=True)]
    operands = ", ".join([value.name, *indices])
    sizes = braces(blocks[0].shape)
    return [module.add(np.stack(blocks), f"dynamic-slice({operands}), dynamic_slice_sizes={sizes}")]
