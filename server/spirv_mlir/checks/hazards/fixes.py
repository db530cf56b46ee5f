"""The ways out of a hazard. None is safe, since each changes what the kernel does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from spirv_mlir.analysis.fresh_names import fresh_names
from spirv_mlir.analysis.memory_edits import enum_edits, semantics_with
from spirv_mlir.ir.attributes import TypeAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import ArrayType, FloatType, IntegerType, PointerType, StructType, Type, VectorType
from spirv_mlir.kernel.findings import Divergence, Finding, Race, UnsetRead
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.ordering.advice import fixes_for
from spirv_mlir.kernel.ordering.semantics import (
    BUFFERS,
    TILES,
    WORKGROUP,
    declared_model,
    memory_of,
    semantics_operand,
    semantics_word,
    sync_of,
)
from spirv_mlir.kernel.walk.barriers import better_place, mended
from spirv_mlir.kernel.walk.search import search_of
from spirv_mlir.text.diagnostics import Edit, Fix
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import counted

_MAX_LISTED_ZEROS = 64


def _before(op: Op, lines: Iterable[str]) -> Edit:
    return Edit(op.at(Span(0, 0)), "".join(f"{line}\n{' ' * op.column}" for line in lines))


def _semantics(function: Op, storages: Iterable[str], old: Iterable[str] = ()) -> list[str]:
    """Those of a barrier that orders these storage classes, and all that it did."""
    model = declared_model(function)
    words = [semantics_word(memory_of(storage) or BUFFERS, model) for storage in storages]
    return semantics_with(
        old, ["AcquireRelease", *words, *["MakeAvailable", "MakeVisible"] * (model == "Vulkan")]
    )


def _barrier(function: Op, storages: Iterable[str]) -> str:
    return f"spirv.ControlBarrier <Workgroup>, <Workgroup>, <{'|'.join(_semantics(function, storages))}>"


def _widened(barrier: Op, storages: set[str]) -> list[Edit]:
    old, sync = semantics_operand(barrier), sync_of(barrier)
    changes = {"semantics": _semantics(barrier, storages, (old and old.names) or ())}
    scopes = {"execution": sync.execution, "memory": sync.scope}
    return enum_edits(
        barrier, changes | {name: ["Workgroup"] for name, scope in scopes.items() if scope < WORKGROUP}
    )


def for_finding(launch: Launch, finding: Finding) -> Iterable[Fix]:
    if isinstance(finding, Race):
        return _for_race(launch, finding)
    if isinstance(finding, Divergence):
        return _for_divergence(launch, finding.witness.op)
    return _for_unset(launch.function, finding.element.variable.op) if isinstance(finding, UnsetRead) else ()


def _for_race(launch: Launch, race: Race) -> Iterator[Fix]:
    """One fix for all races of a kernel, since a barrier that ends one mostly leaves another."""
    function = launch.function
    changes, left = mended(function, launch)
    if race.witness.op in left:
        yield from fixes_for(race.gap, race.element.variable) if race.gap else ()
        return
    storages = {each.storage for each in search_of(function, launch).races if each.witness.op not in left}
    edits = [_before(op, [_barrier(function, storages)]) for op in changes.added_before - changes.removed]
    added, widened = len(edits), len(changes.removed)
    edits += [edit for barrier in changes.removed for edit in _widened(barrier, storages)]
    deeds = [
        *[f"add {'a barrier' if added == 1 else counted(added, 'barrier')} that all invocations reach"]
        * bool(added),
        *[f"widen {'the barrier' if widened == 1 else counted(widened, 'barrier')}"] * bool(widened),
    ]
    edits.sort(key=lambda edit: function.range(edit.span))
    yield Fix(" and ".join(deeds).capitalize(), edits)


def _deletion(op: Op) -> Edit:
    """Takes an op out, and leaves any comment within or beside it."""
    return Edit(op.at(Span(0, len(op.shape.rstrip()))), "")


def removal(barrier: Op) -> Fix:
    return Fix("Remove the barrier", [_deletion(barrier)], automatic=False)


def _for_divergence(launch: Launch, op: Op) -> Iterator[Fix]:
    sync = sync_of(op) if op.name == "spirv.ControlBarrier" and "\n" not in op.shape else None
    is_plain = sync and min(sync.execution, sync.scope) >= WORKGROUP and sync.memories & TILES
    if is_plain and (place := better_place(launch, op)):
        text = op.source(Span(0, len(op.shape))).strip()
        yield Fix(
            "Move the barrier to where all invocations reach it", [_deletion(op), _before(place, [text])]
        )


def _zero(type_: Type) -> str | None:
    """A constant of all zeros, as it is written after `spirv.Constant`."""
    element, size = type_, 1
    while isinstance(element, ArrayType) and not element.length:
        size *= element.count
        element = element.element
    scalar = element.element if isinstance(element, VectorType) else element
    if not isinstance(scalar, (IntegerType, FloatType)):
        return None
    zero = "0.0" if isinstance(scalar, FloatType) else "false" if scalar.width == 1 else "0"
    if type_ is scalar:
        return zero if zero == "false" else f"{zero} : {type_}"
    if type_ is element:
        return f"dense<{zero}> : {type_}"
    if element is scalar:
        return f"dense<{zero}> : tensor<{size}x{scalar}> : {type_}"
    if isinstance(type_, ArrayType) and type_.element is element and size <= _MAX_LISTED_ZEROS:
        return f"[{', '.join([f'dense<{zero}> : {element}'] * size)}] : {type_}"
    return None


def _for_unset(function: Op, variable: Op) -> Iterator[Fix]:
    form, attr = variable.form, variable.form.get("type", TypeAttr)
    pointer = variable.results[0].type if variable.results else attr and attr.value
    if not isinstance(pointer, PointerType):
        return
    names, held = fresh_names(variable.function or function, "first"), pointer.pointee
    value = next(names)
    if form.name == "spirv.Variable":
        if (zero := _zero(held)) and not form.generic:
            edits = [_before(variable, [f"{value} = spirv.Constant {zero}"])]
            edits.append(Edit(variable.at(form.name_span.after), f" init({value})"))
            yield Fix(f"Start `{variable.results[0].name}` at zero", edits)
        return
    symbol, address = variable.source(form.symbol_span), next(names)
    lines = [f"{address} = spirv.mlir.addressof {symbol} : {pointer}"]
    if isinstance(held, StructType) and len(held.members) == 1:
        held, whole, index, address = held.members[0].type, address, next(names), next(names)
        member = PointerType(held, pointer.storage)
        lines += [f"{index} = spirv.Constant 0 : i32"]
        lines += [f"{address} = spirv.AccessChain {whole}[{index}] : {pointer}, i32 -> {member}"]
    if (zero := _zero(held)) and symbol.startswith("@"):
        flags = ' ["NonPrivatePointer"]' * (
            pointer.storage == "Workgroup" and declared_model(function) == "Vulkan"
        )
        lines += [
            f"{value} = spirv.Constant {zero}",
            f'spirv.Store "{pointer.storage}" {address}, {value}{flags} : {held}',
        ]
        lines += [_barrier(function, ["Workgroup"])] * (pointer.storage == "Workgroup")
        start = next((op for op in function.body if op.name != "spirv.Variable"), function.body[0])
        yield Fix(f"Start `{symbol}` at zero", [_before(start, lines)])
