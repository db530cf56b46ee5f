"""From a kernel and a request to a launch, with a note of the parts that nothing gave."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from spirv_mlir.analysis.bindings import Slot, slot_name
from spirv_mlir.analysis.entry_points import subgroup_size, workgroup_size, workgroup_size_source
from spirv_mlir.analysis.exports import export_of, workgroup_count
from spirv_mlir.analysis.target import target_inside
from spirv_mlir.ir import types as t
from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.constants import integer_of
from spirv_mlir.ir.loose_attributes import items
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.arrays import Given, number_bits
from spirv_mlir.kernel.launch.hosted import (
    agreed,
    binding_sizes,
    hosted_launches,
    real_launches,
)
from spirv_mlir.kernel.launch.inputs import (
    Parameter,
    buffers_of,
    no_such,
    parameter_called,
    parameters_of,
    slot_called,
    spec_constants_of,
)
from spirv_mlir.kernel.launch.request import Request, Triple
from spirv_mlir.kernel.names import is_generated
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import listed, shortened

DEFAULT_SUBGROUP_SIZE = 32
_EXPORTED_SUBGROUP_SIZE = re.compile(r"(?<![\w.])subgroup_size\s*=\s*(\d{1,4})\b")
Key = TypeVar("Key")


class Numbers(dict[Key, int]):
    """Bits by what they are for. Nobody changes it, so a launch can be the key of a query."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def updated(self, changes: Mapping[Key, int]) -> Numbers[Key]:
        return Numbers({**self, **changes})


class Launch(NamedTuple):
    """All that a machine needs but the buffers.

    A push constant that `parameters` lacks is 0, or if it is a pointer, leads to a made-up buffer.
    """

    function: Op
    groups: Triple
    workgroup_size: Triple
    subgroup_size: int
    # By `spec_id`, for every id that the module has.
    spec: Numbers[int]
    parameters: Numbers[Parameter]

    @property
    def module(self) -> Op:
        assert self.function.module is not None
        return self.function.module

    @property
    def push(self) -> bytes:
        own = [each for each in parameters_of(self.function) if each.slot is None]
        data = bytearray(max((each.offset + each.size for each in own), default=0))
        for each in own:
            data[each.offset : each.offset + each.size] = self.parameters.get(each, 0).to_bytes(
                each.size, "little"
            )
        return bytes(data)

    @property
    def binding_sizes(self) -> Mapping[Slot, int]:
        """The bytes of each binding, if a host function in the file makes this very launch."""
        return binding_sizes(self.function, self.groups, self.parameters)

    def with_spec(self, changes: Mapping[int, int]) -> Launch:
        """The workgroup's size follows the constants that give it."""
        spec = self.spec.updated(changes)
        x, y, z = workgroup_size(self.function, spec) or self.workgroup_size
        return self._replace(spec=spec, workgroup_size=(x, y, z))

    def with_workgroup_size(self, size: Triple) -> Launch:
        """Sets the specialization constants that give the size. Raises `Refusal` if the kernel fixes it."""
        changes = {n: extent for n, extent in zip(size_constants(self.function), size) if n is not None}
        launch = self._replace(workgroup_size=size).with_spec(changes)
        if launch.workgroup_size != size:
            fixed = ",".join(map(str, launch.workgroup_size))
            raise Refusal(f"the kernel fixes its workgroup size at {fixed}", self.function)
        return launch


class Open(NamedTuple):
    """The parts of a launch that no flag, no comment and nothing in the file gives."""

    groups: bool
    # The axes of the workgroup's size, where x is 0.
    axes: tuple[int, ...]
    subgroup_size: bool
    # Those that the kernel may read. Pointers are not among them.
    parameters: tuple[Parameter, ...]
    # The ids that keep their defaults, but for those of the open axes.
    spec: tuple[int, ...]


class Plan(NamedTuple):
    """`launch` has the default in each open part: one workgroup, a size of 1, 32 lanes, and no parameter."""

    launch: Launch
    open: Open
    request: Request
    buffers: Mapping[Slot, Given]
    # Each slot that is bound to the buffer of another, which is no alias itself.
    aliases: Mapping[Slot, Slot]
    expect: Mapping[Slot, Given]
    notes: list[str]


def required_subgroup_size(function: Op) -> int | None:
    export = export_of(function)
    match = _EXPORTED_SUBGROUP_SIZE.search(export.whole_shape) if export else None
    return (int(match[1]) if match else None) or subgroup_size(function)


def stated_subgroup_size(function: Op) -> int | None:
    """The `lanes` setting, else the export's or the entry point's size, else the target's."""
    target = target_inside(function)
    return (
        function.piece.settings.lanes or required_subgroup_size(function) or (target and target.subgroup_size)
    )


def size_constants(function: Op) -> list[int | None]:
    """For each axis of the workgroup's size, the id of the specialization constant that is that size."""
    source, ids = workgroup_size_source(function), list[int | None]()
    for item in items(source.form.attr("constituents") or source.form.attr("values")) if source else ():
        constant = function.lookup(item) if isinstance(item, SymbolRefAttr) else None
        ids.append(integer_of(constant.form.attr("spec_id")) if constant else None)
    return ids


def _given_spec(module: Op, given: Mapping[str, str], notes: list[str]) -> dict[int, int]:
    constants, values = spec_constants_of(module), {}
    for name, text in given.items():
        wanted = name.removeprefix("@")
        constant = next((each for each in constants.values() if wanted in (str(each.id), *each.names)), None)
        if constant is None and wanted.isdecimal():
            notes.append(
                f"the module has no specialization constant {shortened(wanted)}, so it has no effect"
            )
        elif constant is None:
            raise no_such("specialization constant", name, [each.name for each in constants.values()])
        else:
            try:
                values[constant.id] = number_bits(text, constant.type)
            except Refusal:
                message = f"`@{constant.op.form.symbol}` takes an `{constant.type}`, not `{shortened(text)}`"
                raise Refusal(message, constant.op) from None
    return values


def _read_from(data: bytes | None, parameters: Iterable[Parameter]) -> dict[Parameter, int]:
    return {
        each: int.from_bytes(data[each.offset : each.offset + each.size], "little")
        for each in parameters
        if data is not None and each.offset + each.size <= len(data)
    }


def _given_parameters(function: Op, request: Request, buffers: Mapping[Slot, Given]) -> dict[Parameter, int]:
    parameters = parameters_of(function)
    pushed, arrays = (
        [each for each in parameters if each.slot is None],
        [a.tobytes() for a in request.push_arrays or ()],
    )
    data = b"".join(filter(None, arrays)) if arrays and None not in arrays else None
    numbers = _read_from(data, pushed)
    for slot in {each.slot for each in parameters if each.slot and each.slot in buffers}:
        numbers |= _read_from(buffers[slot].tobytes(), [each for each in parameters if each.slot == slot])
    for is_push, named in ((True, request.push_numbers), (False, request.uniform_numbers)):
        for name, text in named.items():
            parameter = parameter_called(function, name, is_push)
            type_ = parameter.type if isinstance(parameter.type, (t.IntegerType, t.FloatType)) else t.I64
            try:
                numbers[parameter] = number_bits(text, type_)
            except Refusal:
                raise Refusal(f"`{parameter.name}` takes an `{type_}`, not `{shortened(text)}`") from None
    if data is not None and (missing := [each for each in pushed if each.is_read and each not in numbers]):
        names = listed([f"`{each.full_name}`" for each in missing[:8]], "and")
        end = missing[-1].offset + missing[-1].size
        raise Refusal(
            f"`--push` gives {len(data)} bytes, and the kernel reads {end}: {names} would be left out"
        )
    return numbers


def _aliases(function: Op, request: Request, buffers: Mapping[Slot, Given]) -> dict[Slot, Slot]:
    """Of the slots that share a buffer, the one that is given holds it, on whichever side it was written."""
    sharing: dict[Slot, list[Slot]] = {}
    for pair in request.aliases.items():
        first, second = (slot_called(function, name) for name in pair)
        joined = [*dict.fromkeys([*sharing.get(second, [second]), *sharing.get(first, [first])])]
        sharing |= dict.fromkeys(joined, joined)
    aliases = {}
    for slot, others in sharing.items():
        given = [each for each in others if each in buffers]
        if len(given) > 1:
            raise Refusal(f"bindings {listed(map(slot_name, given), 'and')} are one buffer, so give it once")
        aliases[slot] = (given or others)[0]
    return {slot: holder for slot, holder in aliases.items() if slot != holder}


def resolve(function: Op, request: Request) -> Plan:
    """`request` has the comments' defaults under it already. Raises `Refusal`."""
    module, notes = function.module, list[str]()
    assert module is not None
    buffers, expect = (
        {slot_called(function, name): array for name, array in arrays.items()}
        for arrays in (request.buffers, request.expect)
    )
    constants, spec = spec_constants_of(module), _given_spec(module, request.spec, notes)
    parameters = _given_parameters(function, request, buffers)
    launches = hosted_launches(function)
    allowed = [each for each in launches if each.allows(request.groups, parameters)]
    host = agreed(allowed or launches)
    parameters = {**host.parameters, **parameters}
    groups, lanes = (
        request.groups or host.groups or workgroup_count(function),
        request.subgroup_size or stated_subgroup_size(function),
    )
    x, y, z = groups or (1, 1, 1)
    defaults = Numbers({each.id: each.default for each in constants.values()})
    launch = Launch(
        function, (x, y, z), (1, 1, 1), lanes or DEFAULT_SUBGROUP_SIZE, defaults, Numbers(parameters)
    )
    launch, size_ids, axes = launch.with_spec(spec), size_constants(function), tuple[int, ...]()
    if request.workgroup_size:
        launch = launch.with_workgroup_size(request.workgroup_size)
        if any(launch.spec[n] != bits for n, bits in spec.items()):
            raise Refusal("`--workgroup-size` and `--spec` give the workgroup different sizes")
    elif workgroup_size(function, launch.spec):
        unset = {
            n
            for n, each in constants.items()
            if each.default == 1 and is_generated(each.op.form.symbol or "")
        }
        axes = tuple(axis for axis, n in enumerate(size_ids) if n in unset and n not in spec)
    elif workgroup_size_source(function) and constants:
        raise Refusal("the specialization constants give the workgroup no size from 1 up", function)
    elif host.threads:
        launch = launch.with_workgroup_size(host.threads)
    else:
        axes = (0, 1, 2)
    fixed = {*spec, *(n for axis, n in enumerate(size_ids) if request.workgroup_size or axis in axes)}
    unknown = [
        each
        for each in parameters_of(function)
        if each.is_read and each not in parameters and not isinstance(each.type, t.PointerType)
    ]
    parts = Open(not groups, axes, not lanes, tuple(unknown), tuple(n for n in constants if n not in fixed))
    aliases = _aliases(function, request, buffers)
    if allowed and not (aliases or buffers or expect):
        declared = buffers_of(function)
        aliases = {slot: holder for slot, holder in host.aliases.items() if {slot, holder} <= declared.keys()}
    return Plan(launch, parts, request, buffers, aliases, expect, notes)


def launches_by_host(plan: Plan) -> list[Launch]:
    """The plan's launch, with its open parts filled in each way that a host function in the file fills them.

    Where they follow from the model's dynamic extents, those have a few sizes in turn. A launch that the host
    does not give in full is left out.
    """
    launch, found = plan.launch, dict[Launch, None]()
    for each in real_launches(launch.function):
        groups = each.groups if plan.open.groups else launch.groups
        is_given = groups and all(parameter in each.parameters for parameter in plan.open.parameters)
        if groups and is_given and each.allows(groups, launch.parameters):
            found[launch._replace(groups=groups, parameters=launch.parameters.updated(each.parameters))] = (
                None
            )
    return list(found)
