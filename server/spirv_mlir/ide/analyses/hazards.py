"""Hover on a barrier, with the accesses that it keeps apart, and on a value, with who shares it."""

from __future__ import annotations

from spirv_mlir.analysis.entry_points import entry_points_reaching
from spirv_mlir.ide.results import Hover
from spirv_mlir.ir.ops import Label, Op, Value
from spirv_mlir.ir.types import I1, PointerType
from spirv_mlir.kernel.findings import Witness
from spirv_mlir.kernel.program.lowering import AS_WRITTEN
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.rules import AccessKind, Shape
from spirv_mlir.kernel.walk.barriers import needless_barriers
from spirv_mlir.kernel.walk.launches import plan_of
from spirv_mlir.kernel.walk.observers.spread import sharing_of
from spirv_mlir.kernel.walk.search import search_of
from spirv_mlir.kernel.walk.values.terms import Spread
from spirv_mlir.kernel.walk.verdicts import verdicts_of
from spirv_mlir.kernel.wording import VERBS, invocation_name
from spirv_mlir.model.document import Document
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.markdown import code
from spirv_mlir.text.positions import Position


def _side(witness: Witness, kind: AccessKind, shape: Shape) -> str:
    who = invocation_name(witness.invocation, shape, witness.invocation)
    return f"{who} {VERBS[kind]} on line {witness.op.line + 1}"


def _about_barrier(barrier: Op) -> str | None:
    entries = entry_points_reaching(barrier.function) if barrier.function else []
    if not entries or not plan_of(function := entries[0].function):
        return None
    try:
        verdicts = verdicts_of(function)
        launches = [each.launch for each in verdicts.searches] if verdicts else []
        searches = (search_of(function, launch, AS_WRITTEN, barrier) for launch in launches)
        search = next((each for each in searches if each.kept_apart.get(barrier)), None)
    except Refusal:
        return None
    if verdicts is None:
        return None
    if search:
        lines = [
            f"- {code(str(race.element))}: {_side(race.earlier, race.earlier_kind, search.launch)}, "
            f"and then {_side(race.witness, race.kind, search.launch)}"
            for race in search.kept_apart[barrier].values()
        ]
        return "**Keeps these accesses apart**, among any others:\n\n" + "\n".join(lines)
    if barrier in needless_barriers(function, verdicts.searches[0]):
        return "**Keeps no two accesses apart.**"
    return "**No accesses were found that it keeps apart**, but the text alone does not rule them out."


def _about_value(value: Value) -> str | None:
    is_constant = value.op is not None and value.op.name in ops_that(Effect.IS_HOISTED)
    sharing = None if is_constant or isinstance(value.type, PointerType) else sharing_of(value)
    if sharing is None:
        return None
    text = {
        Spread.WORKGROUP: "**The same across the workgroup**",
        Spread.SUBGROUP: f"**The same across each subgroup** of {sharing.subgroup_size}",
        Spread.LANE: f"**Differs within a subgroup** of {sharing.subgroup_size}",
    }[sharing.spread]
    if sharing.bounds is None:
        return f"{text}."
    low, high = sharing.bounds
    if value.type is I1:
        return f"{text}: always {'true' if low else 'false'}." if low == high else f"{text}."
    return f"{text}: always {low}." if low == high else f"{text}, from {low} to {high}."


def hover(document: Document, position: Position) -> Hover | None:
    statement = document.statement_at(position)
    if not isinstance(statement, (Op, Label)) or statement.form.broken:
        return None
    form = statement.form
    if isinstance(statement, Label):
        places = [(value.site, value) for value in statement.block.arguments]
    elif form.name == "spirv.ControlBarrier":
        where = statement.range(form.name_span)
        text = _about_barrier(statement) if where.touches(position) else None
        return Hover(where, text) if text else None
    else:
        places = [(value.site, value) for value in statement.results]
        places += zip([use.span for use in form.uses], statement.operands)
    for span, value in places:
        if (where := statement.range(span)).touches(position):
            text = _about_value(value)
            return Hover(where, text) if text else None
    return None
