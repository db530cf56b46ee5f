"""Says what a race lacks, and offers the edits that supply it."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from spirv_mlir.analysis.memory_edits import access_edit, enum_edits, semantics_with
from spirv_mlir.analysis.memory_operands import enum_operand, is_atomic, pointer_uses
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.names import Variable
from spirv_mlir.kernel.ordering.gaps import OF_ACCESSES, Gap, Missing
from spirv_mlir.kernel.ordering.model import memory_model_of
from spirv_mlir.kernel.ordering.semantics import (
    DEVICE,
    MEMORIES,
    SCOPE_NAMES,
    declared_model,
    semantics_operand,
    semantics_word,
)
from spirv_mlir.text.diagnostics import Edit, Fix, Note
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import listed

_SEMANTICS = {
    Missing.ACQUIRE: "Acquire",
    Missing.RELEASE: "Release",
    Missing.MAKE_AVAILABLE: "MakeAvailable",
    Missing.MAKE_VISIBLE: "MakeVisible",
}
_COHERENCE = {Missing.AVAILABILITY: "MakePointerAvailable", Missing.VISIBILITY: "MakePointerVisible"}


def _ops_missing(gap: Gap, kinds: Collection[Missing]) -> list[Op]:
    return list(dict.fromkeys(lack.op for lack in gap.lacks if lack.missing in kinds))


def _synchronizers(gap: Gap) -> list[Op]:
    """The barriers and atomics between the two accesses that fall short."""
    return _ops_missing(gap, set(Missing) - OF_ACCESSES)


def _missing(gap: Gap, op: Op) -> set[Missing]:
    return {lack.missing for lack in gap.lacks if lack.op is op}


def _memory_words(gap: Gap, op: Op) -> list[str]:
    named = {lack.memory for lack in gap.lacks if lack.op is op}
    return [semantics_word(memory, declared_model(op)) for memory in MEMORIES if memory in named]


def _scope_name(gap: Gap, op: Op) -> str:
    """`Device` needs a capability of its own under the Vulkan model, where `QueueFamily` does as well."""
    is_queue = gap.distance == DEVICE and declared_model(op) == "Vulkan"
    return "QueueFamily" if is_queue else SCOPE_NAMES[gap.distance]


def _ticked(words: Collection[str]) -> str:
    return listed([f"`{word}`" for word in words], "and")


def _shortfall(gap: Gap, op: Op) -> str:
    missing = _missing(gap, op)
    sides = [_SEMANTICS[side].lower() for side in (Missing.RELEASE, Missing.ACQUIRE) if side in missing]
    flags = [_SEMANTICS[flag] for flag in (Missing.MAKE_AVAILABLE, Missing.MAKE_VISIBLE) if flag in missing]
    faults = [f"does not {' or '.join(sides)}"] if sides else []
    if words := _memory_words(gap, op) + flags:
        faults.append(f"does not name {_ticked(words)} in its semantics")
    if missing & {Missing.SCOPE, Missing.EXECUTION}:
        faults.append(f"has a narrower scope than `{_scope_name(gap, op)}`")
    return listed(faults, "and")


def _access_reasons(gap: Gap, variable: Variable) -> Iterator[str]:
    if narrow := _ops_missing(gap, [Missing.ATOMIC_SCOPE]):
        yield f"two atomics this far apart both need the scope `{_scope_name(gap, narrow[0])}`"
    for op in _ops_missing(gap, _COHERENCE):
        if declared_model(op) != "Vulkan":
            yield f"`{variable.name}` is not `Coherent`"
            return
        scope = f"at the scope `{_scope_name(gap, op)}`"
        if Missing.AVAILABILITY in _missing(gap, op):
            yield f"nothing makes the write available {scope}"
        if Missing.VISIBILITY in _missing(gap, op):
            yield f"nothing makes it visible to the read {scope}"


def reason_for(gap: Gap, variable: Variable) -> str:
    reasons = []
    if not gap.is_linked:
        is_apart = gap.distance == DEVICE
        reasons.append("nothing orders two workgroups" if is_apart else "no barrier stands between them")
    if _ops_missing(gap, [Missing.NON_PRIVATE]):
        reasons.append("the Vulkan memory model orders only accesses that have `NonPrivatePointer`")
    ops = _synchronizers(gap)
    for op in ops:
        noun = "atomic" if is_atomic(op) else "barrier"
        is_only = sum(is_atomic(other) == is_atomic(op) for other in ops) == 1
        reasons.append(f"{'the' if is_only else 'one'} {noun} between them {_shortfall(gap, op)}")
    if gap.side and gap.distance == DEVICE and not _ops_missing(gap, [gap.side]):
        reasons[-1] += f", so nothing {_SEMANTICS[gap.side].lower()}s"
    return "; ".join([*reasons, *_access_reasons(gap, variable)])


def relaxed_signal(gap: Gap, function: Op | None) -> Op | None:
    """An atomic that looks like a flag, a lock or a count of workgroups, where none orders anything."""
    atomics = memory_model_of(function).relaxed_signals if function and not gap.is_linked else []
    if gap.distance == DEVICE:
        return next((op for op in atomics for use in pointer_uses(op) if use.storage != "Workgroup"), None)
    return next((op for op in atomics if "Exchange" in op.name or "Load" in op.name), None)


def notes_on(gap: Gap) -> Iterator[Note]:
    for op in _synchronizers(gap):
        yield Note(op.at(op.form.name_span), f"this {_shortfall(gap, op)}", True)
    for op in _ops_missing(gap, OF_ACCESSES):
        if words := _access_words(gap, op):
            yield Note(op.at(op.form.name_span), f"this lacks {_ticked(words)}")


def _access_words(gap: Gap, op: Op) -> list[str]:
    """The flags that a load or a store lacks."""
    if declared_model(op) != "Vulkan" or is_atomic(op):
        return []
    flags = {Missing.NON_PRIVATE: "NonPrivatePointer", **_COHERENCE}
    return [word for missing, word in flags.items() if missing in _missing(gap, op)]


def _coherent(variable: Variable) -> Edit | None:
    declared = variable.declared
    if not isinstance(declared, Op) or declared.name != "spirv.GlobalVariable":
        return None
    form = declared.form
    if form.dictionary_span and declared.source(form.dictionary_span)[1:-1].strip():
        start = form.dictionary_span.start + 1
        return Edit(declared.at(Span(start, start)), "coherent, ")
    if form.generic or form.dictionary_span:
        return None
    colon = declared.shape.rindex(":", 0, form.attr_span("type").start)
    return Edit(declared.at(Span(colon, colon)), "{coherent} ")


def _synchronizer_edits(gap: Gap, op: Op) -> tuple[list[Edit], list[str]]:
    """The edits to a barrier or an atomic, and what they add."""
    missing, scope, old = _missing(gap, op), _scope_name(gap, op), semantics_operand(op)
    words = [word for side, word in _SEMANTICS.items() if side in missing] + _memory_words(gap, op)
    changes = {}
    if words and old and old.names:
        # Each of these two is valid only with its side.
        sides = ["Release"] * ("MakeAvailable" in words) + ["Acquire"] * ("MakeVisible" in words)
        name = "semantics" if enum_operand(op, "semantics") else "equal"
        changes[name] = semantics_with(old.names, words + sides)
    if missing & {Missing.SCOPE, Missing.ATOMIC_SCOPE, *_COHERENCE}:
        changes["memory"] = [scope]
    if Missing.EXECUTION in missing:
        changes["execution"] = [scope]
    added = [f"`{word}`" for word in semantics_with((), words) if words]
    return enum_edits(op, changes), added + [f"the scope `{scope}`"] * bool(
        changes.keys() & {"memory", "execution"}
    )


def fixes_for(gap: Gap, variable: Variable) -> Iterator[Fix]:
    """One fix with all that is lacking. It adds no barrier or atomic."""
    edits: list[Edit] = []
    added: list[str] = []
    incoherent = [op for op in _ops_missing(gap, _COHERENCE) if declared_model(op) != "Vulkan"]
    if incoherent:
        if not (edit := _coherent(variable)):
            return
        edits, added = [edit], ["`Coherent`"]
        gap = gap._replace(lacks=tuple(lack for lack in gap.lacks if lack.missing not in _COHERENCE))
    for op in _ops_missing(gap, set(Missing)):
        if words := _access_words(gap, op):
            sides = [True, False] if "Copy" in op.name else ["Store" in op.name]
            flags = {writes: [word for word in words if word != _foreign(writes)] for writes in sides}
            edits.append(access_edit(op, flags, _scope_name(gap, op)))
            added += [f"`{word}`" for word in words]
        else:
            more_edits, more = _synchronizer_edits(gap, op)
            edits, added = edits + more_edits, added + more
    if edits:
        yield Fix(f"Add {listed(list(dict.fromkeys(added)), 'and')}", edits)


def _foreign(writes: bool) -> str:
    """The flag that a write, or else a read, cannot have."""
    return _COHERENCE[Missing.VISIBILITY if writes else Missing.AVAILABILITY]
