"""What an entry point must list, and in Vulkan how the variables that it uses are bound and located."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import partial

from spirv_mlir.analysis.entry_points import EntryPoint, entry_points
from spirv_mlir.analysis.requirements.demands import variable_type
from spirv_mlir.analysis.requirements.interface import interface_edits, may_be_listed, storage_of
from spirv_mlir.analysis.requirements.needs import Profile, version_name
from spirv_mlir.analysis.requirements.type_needs import member_built_in, stored_types
from spirv_mlir.checks.spirv.data.structs import HANDLES, innermost, is_decorated
from spirv_mlir.checks.spirv.entry_points.built_ins import built_ins_of
from spirv_mlir.checks.spirv.rule import Findings, earliest, integer, module_rule
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import (
    BF16,
    F64,
    ArmTensorType,
    ArrayType,
    FloatType,
    IntegerType,
    MatrixType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from spirv_mlir.text.diagnostics import Diagnostic, Fix, Note
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import listed

_PIPELINE = ("Vertex", "TessellationControl", "TessellationEvaluation", "Geometry", "Fragment")
_INTERPOLATIONS = ("flat", "no_perspective", "centroid", "sample")
_MAX_LOCATIONS = 4096


def _name(variable: Op) -> str:
    return f"`@{variable.form.symbol}`"


def _has_unique_built_ins(variable: Op, vulkan: bool) -> bool:
    """Whether an interface may have its built-ins only once. spirv-val does not look into arrays for them."""
    return _has_built_in_members(variable) or (vulkan and "built_in" in variable.form.entries)


def _rewritten_interface(entry: EntryPoint, profile: Profile, title: str) -> Iterator[Fix]:
    """Rewrites the whole interface, so that all its faults go in one step."""
    yield Fix(title, interface_edits(entry, profile.version), safe=True)


@module_rule("interface-incomplete")
def interface_incomplete(module: Op, profile: Profile) -> Findings:
    """Finds a global variable that an entry point uses, even through a call, but does not list.

    Before v1.4 that goes for `Input` and `Output` variables; from v1.4 on, for all. The fix lists it.

    Bad:  `spirv.EntryPoint "GLCompute" @main` where `@main` reads `@id`
    Good: `spirv.EntryPoint "GLCompute" @main, @id`
    """
    for entry in entry_points(module):
        names = {reference.name for reference in entry.interface}
        for variable, mentions in entry.used_variables.items():
            if variable.form.symbol not in names and may_be_listed(variable, profile.version):
                use = earliest(mentions)
                yield Diagnostic(
                    entry.op.at(entry.op.form.attr_span("fn")),
                    f"{entry.name} uses {_name(variable)}, so its interface must list it",
                    [Note(use.at(use.form.attr_span("variable")), "used here")],
                    partial(
                        _rewritten_interface, entry, profile, "List the variables that the entry point uses"
                    ),
                )


@module_rule("interface-surplus")
def interface_surplus(module: Op, profile: Profile) -> Findings:
    """Finds something that an entry point may not list.

    Before v1.4 an interface has only `Input` and `Output` variables; from v1.4 on it has none twice. The fix
    prunes the list, which changes nothing for the program.

    Bad:  `spirv.EntryPoint "GLCompute" @main, @id, @buffer` in a v1.3 module
    Good: `spirv.EntryPoint "GLCompute" @main, @id`
    """
    for entry in entry_points(module):
        op = entry.op
        prune = partial(_rewritten_interface, entry, profile, "Prune the entry point's interface")
        surplus = [
            reference
            for reference, variable in entry.listed_variables
            if not may_be_listed(variable, profile.version)
        ]
        if surplus:
            names = listed(
                [f"`{reference}`" for reference in surplus[:3]]
                + [f"{len(surplus) - 3} more"] * (len(surplus) > 3),
                "and",
            )
            rule = f"a {version_name(profile.version)} interface lists only `Input` and `Output` variables"
            yield Diagnostic(op.at(surplus[0].span.to(surplus[-1].span)), f"{rule}, not {names}", fixes=prune)
        seen: set[str] = set()
        for reference in entry.interface:
            target = op.block.region.symbol(reference.name)
            if reference.name in seen and (
                profile.version >= (1, 4) or (target and _has_unique_built_ins(target, profile.vulkan))
            ):
                yield Diagnostic(op.at(reference.span), f"`{reference}` is listed twice", fixes=prune)
            seen.add(reference.name)


@module_rule("interface-conflict")
def interface_conflict(module: Op, profile: Profile) -> Findings:
    """Finds two variables that one entry point cannot both have.

    It takes one task payload; and in Vulkan one push-constant block, one variable for each built-in, and one
    for each component of a location. If one `Workgroup` variable is a `Block`, all are `aliased` blocks.

    Bad:  two `Input` variables with `location = 0 : i32` in one interface
    Good: `location = 0 : i32` and `location = 1 : i32`
    """
    vulkan = profile.vulkan
    for entry in entry_points(module):
        claims: dict[str, Op] = {}
        variables = [variable for _, variable in entry.listed_variables]
        variables += [variable for variable in entry.used_variables if storage_of(variable) == "PushConstant"]
        for variable in dict.fromkeys(variables):
            taken = [
                claim
                for claim in _claims(variable, entry, vulkan)
                if claims.setdefault(claim, variable) is not variable
            ]
            if taken:
                other = claims[taken[0]]
                message = f"{_name(variable)} and {_name(other)} are both {taken[0]} of {entry.name}"
                yield Diagnostic(_place(variable), message, [Note(_place(other), "the other one")])


@module_rule("interface-conflict")
def workgroup_blocks(module: Op, profile: Profile) -> Findings:
    """Blocks of workgroup memory all start at the same address."""
    for entry in entry_points(module) if profile.has("WorkgroupMemoryExplicitLayoutKHR") else ():
        shared = {
            op: variable_type(op.form) for _, op in entry.listed_variables if storage_of(op) == "Workgroup"
        }
        blocks = [op for op, pointer in shared.items() if pointer and is_decorated(pointer.pointee, "Block")]
        for variable in shared if blocks and len(shared) > 1 else ():
            if variable not in blocks and not profile.has("UntypedPointersKHR"):
                message = f"{_name(blocks[0])} is a `Workgroup` block, so {_name(variable)} must be one too"
                yield Diagnostic(_place(variable), message)
            elif variable in blocks and len(blocks) > 1 and "aliased" not in variable.form.entries:
                message = (
                    f"the `Workgroup` blocks of {entry.name} overlap, so {_name(variable)} needs `aliased`"
                )
                yield Diagnostic(_place(variable), message)


def _place(variable: Op) -> Span:
    return variable.at(variable.form.symbol_span)


def _claims(variable: Op, entry: EntryPoint, vulkan: bool) -> Iterator[str]:
    """What a variable takes that no other of the entry point may, each in the words of a message."""
    form, storage = variable.form, storage_of(variable)
    single = ("PushConstant", "IncomingRayPayloadKHR", "HitAttributeKHR", "IncomingCallableDataKHR")
    if storage == "TaskPayloadWorkgroupEXT" or (vulkan and storage in single):
        yield f"the `{storage}` variable"
    elif storage in ("Input", "Output"):
        location, built_ins = integer(form, "location"), built_ins_of(form)
        if _has_built_in_members(variable):
            yield f"the `{storage}` block of built-ins"
        if not vulkan:
            return
        if _has_unique_built_ins(variable, vulkan):
            yield from (f"the `{storage}` built-in `{name}`" for name, _ in built_ins)
        elif not built_ins and entry.model in _PIPELINE:
            kind = "patch " * ("patch" in form.entries) + "second " * bool(integer(form, "index"))
            stream = f" of stream {number}" if (number := integer(form, "stream")) else ""
            for slot in _slots_of(_data_per_vertex(variable, entry), location, integer(form, "component")):
                yield f"at {kind}`{storage}` location {slot // 4}, component {slot % 4}{stream}"


def _slots_of(data: Type, location: int | None, component: int | None) -> list[int]:
    """Of a variable; without a location, those of its block's members."""
    if location is not None:
        return _slots(data, location * 4 + (component or 0))
    return [
        slot
        for member in (data.written or () if isinstance(data, StructType) else ())
        if (own := member.decoration("Location")) is not None and not member.decoration("Stream")
        for slot in _slots_of(member.type, own, member.decoration("Component"))
    ]


def _has_built_in_members(variable: Op) -> bool:
    pointer = variable_type(variable.form)
    struct = pointer.pointee if pointer else None
    return isinstance(struct, StructType) and any(map(member_built_in, struct.written or ()))


def _data_per_vertex(variable: Op, entry: EntryPoint) -> Type:
    """A variable's data, less the array that has an element for each vertex."""
    pointer, entries = variable_type(variable.form), variable.form.entries
    assert pointer is not None
    reads, patch = pointer.storage == "Input", "patch" in entries
    arrayed = {
        "TessellationControl": reads or not patch,
        "TessellationEvaluation": reads and not patch,
        "Geometry": reads,
        "Fragment": reads and "per_vertex_khr" in entries,
    }
    return innermost(pointer.pointee, int(arrayed.get(entry.model, False)))


def _components(type_: Type) -> int:
    scalar = type_.element if isinstance(type_, VectorType) else type_
    return int(getattr(type_, "count", 1)) * (2 if getattr(scalar, "width", 64) == 64 else 1)


def _locations(type_: Type) -> int:
    if isinstance(type_, (ArrayType, MatrixType)):
        return type_.count * _locations(type_.children[0])
    if isinstance(type_, StructType):
        return sum(_locations(member.type) for member in type_.written or ())
    return (_components(type_) + 3) // 4


def _slots(type_: Type, start: int) -> list[int]:
    """The components that data takes, counted four to a location."""
    element, total = innermost(type_), min(_locations(type_), _MAX_LOCATIONS)
    if isinstance(element, (StructType, MatrixType)):
        return list(range(start, start + 4 * total))
    step = 4 * _locations(element)
    return [
        row + each for row in range(start, start + 4 * total, step) for each in range(_components(element))
    ]


@module_rule("interface-decoration")
def interface_decoration(module: Op, profile: Profile) -> Findings:
    """Finds an input or output whose type or decorations do not suit its stage.

    A struct of built-ins is a `Block`, and a mesh shader's outputs are arrays. In Vulkan each needs a
    `location` unless it is a built-in, and a fragment shader's integer inputs need `flat`.

    Bad:  `spirv.GlobalVariable @color : !spirv.ptr<vector<4xf32>, Output>`
    Good: `spirv.GlobalVariable @color {location = 0 : i32} : !spirv.ptr<vector<4xf32>, Output>`
    """
    vulkan = profile.vulkan
    for entry in entry_points(module):
        for variable in dict.fromkeys(variable for _, variable in entry.listed_variables):
            for fault in _universal_faults(variable, entry, profile):
                yield Diagnostic(_place(variable), fault)
            if vulkan and storage_of(variable) in ("Input", "Output"):
                for fault in _stage_faults(variable, entry):
                    subject = f"the `{entry.model}` {storage_of(variable).lower()} {_name(variable)}"
                    yield Diagnostic(_place(variable), f"in Vulkan {subject} {fault}")


def _universal_faults(variable: Op, entry: EntryPoint, profile: Profile) -> Iterator[str]:
    pointer = variable_type(variable.form)
    if pointer is None:
        return
    wanted = {"Fragment": "Input", "MeshEXT": "Output"}.get(entry.model, pointer.storage)
    if "per_primitive_ext" in variable.form.entries and pointer.storage != wanted:
        yield f"in `{entry.model}`, `per_primitive_ext` is for `{wanted}` variables"
    is_mesh_output = (entry.model, pointer.storage) == ("MeshEXT", "Output")
    if (
        is_mesh_output
        and not isinstance(pointer.pointee, (ArrayType, ArmTensorType))
        and "built_in" not in variable.form.entries
    ):
        yield f"the `MeshEXT` output {_name(variable)} must be an array, by vertex or by primitive"
    # NVIDIA's task and mesh stages share memory with offsets through their interfaces.
    struct = None if entry.model.endswith("NV") else pointer.pointee
    members = struct.written or () if isinstance(struct, StructType) else ()
    if any(each.offset is not None or each.decoration("Offset") is not None for each in members):  # noqa: SIM102
        if pointer.storage == "Input" or (
            pointer.storage == "Output" and not profile.has("TransformFeedback")
        ):
            yield f"the members of {_name(variable)} can have offsets only as outputs for `TransformFeedback`"
    if _has_built_in_members(variable) and not is_decorated(pointer.pointee, "Block"):
        yield f"the struct of built-ins in {_name(variable)} needs the decoration `Block`"


def _stage_faults(variable: Op, entry: EntryPoint) -> Iterator[str]:
    entries, data = variable.form.entries, _data_per_vertex(variable, entry)
    role = (entry.model, storage_of(variable))
    is_built_in = "built_in" in entries or (isinstance(data, StructType) and built_ins_of(variable.form))
    if is_built_in and "component" in entries:
        yield "is a built-in, so it has no `component`"
    if entry.model in _PIPELINE and not is_built_in:
        struct = innermost(data)
        members = struct.written or () if isinstance(struct, StructType) else ()
        placed = [any(each.name == "Location" for each in member.decorations) for member in members]
        if "location" in entries and any(placed):
            yield "has a `location`, so its members cannot have one"
        elif "location" not in entries and not (is_decorated(data, "Block") and all(placed)):
            yield "needs a `location`"
        elif "location" not in entries and len(set(slots := _slots_of(data, None, None))) < len(slots):
            yield "has two members at one location"
        inner = (
            part for member in members for part in stored_types(member.type) if isinstance(part, StructType)
        )
        if any(each.decoration("Location") is not None for part in inner for each in part.written or ()):
            yield "can give a `Location` only to the members of its outermost struct"
        if isinstance(struct, HANDLES):
            yield "cannot be an image, a sampler or a tensor; bind it as `UniformConstant`"
        if "per_vertex_khr" in entries and entry.model != "Fragment":
            yield "cannot be `per_vertex_khr`, which is for fragment inputs"
        elif (
            "per_vertex_khr" in entries
            and (pointer := variable_type(variable.form))
            and pointer.pointee is data
        ):
            yield "is `per_vertex_khr`, so it must be an array"
    if role in (("Vertex", "Input"), ("Fragment", "Output")):
        yield from (
            f"is not interpolated, so it cannot be `{name}`" for name in _INTERPOLATIONS if name in entries
        )
    if role == ("Fragment", "Input") and "flat" not in entries:
        scalar = data.element if isinstance(data, VectorType) else data
        if data is F64 or (isinstance(scalar, IntegerType) and scalar.width > 1):
            yield f"needs `flat`, since `{data}` cannot be interpolated"
    names = Counter(name for name, _ in built_ins_of(variable.form) if _has_built_in_members(variable))
    yield from (f"has the built-in `{name}` twice" for name, count in names.items() if count > 1)
    for part in stored_types(data):
        if part is BF16 or isinstance(part, PointerType) or (isinstance(part, FloatType) and part.width == 8):
            yield f"cannot hold `{part}`"
    if "index" in entries and entry.model in _PIPELINE and not is_built_in and role != ("Fragment", "Output"):
        yield "cannot have an `index`, which is for fragment outputs"
