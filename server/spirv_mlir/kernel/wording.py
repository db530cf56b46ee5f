"""The one wording of each hazard. Other places are notes, so that no message holds a line's number."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from math import prod
from typing import Any

from spirv_mlir.ir import types as t
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel import findings as found
from spirv_mlir.kernel.findings import Finding, Invocation, Witness, code_of
from spirv_mlir.kernel.names import place_in
from spirv_mlir.kernel.ordering.advice import fixes_for, notes_on, reason_for, relaxed_signal
from spirv_mlir.kernel.rules import AccessKind, Shape
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.diagnostics import Diagnostic, Note
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import listed

VERBS = {
    AccessKind.READ: "reads",
    AccessKind.WRITE: "writes",
    AccessKind.ATOMIC_READ: "atomically reads",
    AccessKind.ATOMIC_WRITE: "atomically updates",
}


def name_span(op: Op) -> Span:
    return op.at(op.form.name_span)


def operand_span(op: Op, index: int = 0) -> Span:
    return op.at(op.form.uses[index].span) if 0 <= index < len(op.form.uses) else name_span(op)


def _pointer_span(op: Op, kind: AccessKind) -> Span:
    pointers = [n for n, each in enumerate(op.form.operand_types) if isinstance(each, t.PointerType)]
    return operand_span(op, pointers[0 if kind.writes else -1] if pointers else -1)


def invocation_name(invocation: Invocation, shape: Shape, beside: Invocation | None = None) -> str:
    """Leaves out the workgroup if there is only one, or if that of the one `beside` was just named."""
    name = f"invocation {place_in(invocation.local, shape.workgroup_size)}"
    if prod(shape.groups) == 1 or (beside and beside.group == invocation.group):
        return name
    return f"{name} of workgroup {place_in(invocation.group, shape.groups)}"


def _who(witness: Witness, shape: Shape, beside: Invocation | None = None) -> str:
    name = invocation_name(witness.invocation, shape, beside)
    rounds = [f"{number + 1:,}" for _, number in witness.rounds]
    if len(rounds) > 1:
        return f"{name}, in rounds {listed(rounds, 'and')} of the loops,"
    return f"{name}, in round {rounds[0]} of the loop," if rounds else name


def _race(race: found.Race, shape: Shape) -> Diagnostic:
    later, earlier = race.witness, race.earlier
    other = f"{_who(earlier._replace(rounds=()), shape, later.invocation)} {VERBS[race.earlier_kind]}"
    notes = [Note(_pointer_span(earlier.op, race.earlier_kind), f"{other} it here")]
    reason = "no barrier stands between them"
    if race.gap:
        reason = reason_for(race.gap, race.element.variable)
        notes += notes_on(race.gap)
        if signal := relaxed_signal(race.gap, (*later.calls, later.op)[0].function):
            reason += "; no atomic here releases or acquires"
            notes.append(Note(name_span(signal), "this orders no other access"))
    message = f"{_who(later, shape)} {VERBS[race.kind]} `{race.element}`, which {other}, and {reason}"
    span = _pointer_span(later.op, race.kind)
    fixes = partial(fixes_for, race.gap, race.element.variable) if race.gap else ()
    return Diagnostic(span, message, notes[earlier.op is later.op :], fixes, cause=earlier.op)


def _divergence(divergence: found.Divergence, shape: Shape) -> Diagnostic:
    witness, branch = divergence.witness, divergence.branch
    what = "barrier" if "Barrier" in witness.op.name else "op, which needs them all"
    return Diagnostic(
        name_span(witness.op),
        f"only {divergence.arrived} of the {divergence.scope.lower()}'s {divergence.expected} invocations "
        f"reach this {what}: {_who(witness, shape)} does, and "
        f"{invocation_name(divergence.absent, shape, witness.invocation)} does not",
        [Note(operand_span(branch), "they part here")] if branch else [],
    )


def _overrun(overrun: found.Overrun, shape: Shape) -> Diagnostic:
    container, variable, noun = overrun.container, overrun.variable, "array"
    if isinstance(container, (t.VectorType, t.MatrixType, t.CooperativeMatrixType)):
        noun = "vector" if isinstance(container, t.VectorType) else "matrix"
    valid = f"run from 0 to {overrun.length - 1}" if overrun.length else "start at 0"
    return Diagnostic(
        _pointer_span(overrun.witness.op, overrun.kind),
        f"{_who(overrun.witness, shape)} {VERBS[overrun.kind]} at index {overrun.picked}"
        f"{f' in `{variable.name}`' if variable else ''}, where the {noun}'s indices {valid}",
        [Note(operand_span(overrun.chain, overrun.position), f"the index is {overrun.picked} here", True)],
        cause=variable and (overrun.witness.op.function, variable.declared),
    )


def _outside(outside: found.OutsideMemory, shape: Shape) -> Diagnostic:
    element = outside.element
    return Diagnostic(
        _pointer_span(outside.witness.op, outside.kind),
        f"{_who(outside.witness, shape)} {VERBS[outside.kind]} `{element}`, bytes {element.offset:,} to "
        f"{element.offset + outside.extent - 1:,}, but `{element.variable.name}` has {outside.size:,} bytes",
        [Note(name_span(outside.chain), "the index is taken here")] if outside.chain else [],
    )


def _stray(stray: found.StrayAddress, shape: Shape) -> Diagnostic:
    return Diagnostic(
        _pointer_span(stray.witness.op, stray.kind),
        f"{_who(stray.witness, shape)} {VERBS[stray.kind]} at the address {stray.address:#x}, "
        "which is in no buffer or variable",
    )


def _reaching(sink: found.Sink | None, origin: Op) -> tuple[str, list[Note]]:
    if sink is None:
        return "", []
    text = f"the value reaches {sink.purpose.value}"
    return f"; {text}", [] if sink.op is origin else [Note(name_span(sink.op), f"{text} here")]


def _unset(unset: found.UnsetRead, shape: Shape) -> Diagnostic:
    op = unset.witness.op
    ending, notes = _reaching(unset.sink, op)
    message = f"{_who(unset.witness, shape)} reads `{unset.element}` before anything has written it{ending}"
    return Diagnostic(_pointer_span(op, AccessKind.READ), message, notes, cause=unset.element.variable.op)


def _undefined(undefined: found.Undefined, shape: Shape) -> Diagnostic:
    op = undefined.witness.op
    ending, notes = _reaching(undefined.sink, op)
    numbers = [f"{each:.9g}" if isinstance(each, float) else each for each in undefined.numbers]
    message = f"{_who(undefined.witness, shape)} {undefined.reason.format(*numbers)}{ending}"
    return Diagnostic(name_span(op), message, notes)


def _forbidden(forbidden: found.Forbidden, shape: Shape) -> Diagnostic:
    word = "non_writable" if forbidden.decoration == "NonWritable" else "non_readable"
    declared, verb = forbidden.element.variable.op, VERBS[forbidden.kind]
    return Diagnostic(
        _pointer_span(forbidden.witness.op, forbidden.kind),
        f"{_who(forbidden.witness, shape)} {verb} `{forbidden.element}`, which is `{word}`",
        [Note(declared.at(declared.form.symbol_span), "declared here")],
    )


def _endless(endless: found.Endless, shape: Shape) -> Diagnostic:
    loop, test = endless.witness.op, endless.test
    who = _who(endless.witness._replace(rounds=()), shape)
    reason = "its exit test can never change" if test else "it has no way out"
    message, note = f"{who} never leaves this loop: {reason}", "the same in every round"
    if endless.steps:
        place = "in this loop" if test or loop.name in ops_that(Effect.IS_CONSTRUCT) else "running"
        message = f"{who} is still {place} after {endless.steps:,} steps, which is past `--max-steps`"
        note = "the exit test"
    notes = [Note(operand_span(test), note, True)] if test and test is not loop else []
    return Diagnostic(name_span(loop), message, notes)


_WORDINGS: dict[type, Callable[[Any, Shape], Diagnostic]] = {
    found.Race: _race,
    found.Divergence: _divergence,
    found.Overrun: _overrun,
    found.OutsideMemory: _outside,
    found.StrayAddress: _stray,
    found.UnsetRead: _unset,
    found.Undefined: _undefined,
    found.Forbidden: _forbidden,
    found.Endless: _endless,
}


def worded(finding: Finding, shape: Shape, remark: str = "") -> Diagnostic:
    """`shape` is that of the launch that met it, and a `remark` ends the message, in brackets."""
    diagnostic = _WORDINGS[type(finding)](finding, shape)
    calls = [Note(name_span(call), "called from here") for call in reversed(finding.witness.calls)]
    return diagnostic._replace(
        message=diagnostic.message + (f" ({remark})" if remark else ""),
        related=[*diagnostic.related, *calls],
        code=code_of(finding),
    )
