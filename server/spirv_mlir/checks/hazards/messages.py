"""Words what a search found, each hazard with its witness."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from spirv_mlir.checks.hazards import fixes
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import scalar_of
from spirv_mlir.kernel.ordering import SEMANTICS, WORKGROUP, barrier_of
from spirv_mlir.kernel.walk import findings as found
from spirv_mlir.kernel.walk.findings import Witness
from spirv_mlir.kernel.walk.structure import BUFFERS
from spirv_mlir.kernel.walk.workgroup import Search
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.diagnostics import Diagnostic, Note
from spirv_mlir.text.statement import Span
from spirv_mlir.text.wording import listed


def _name(op: Op) -> Span:
    return op.at(op.form.name_span)


def _operand(op: Op, index: int = 0) -> Span:
    return op.at(op.form.uses[index].span) if 0 <= index < len(op.form.uses) else _name(op)


def _sink(op: Op) -> Note:
    is_buffer = any(getattr(type_, "storage", "") in BUFFERS for type_ in op.form.operand_types[:1])
    what = "a buffer" if is_buffer and not op.results else "an address"
    what = "a branch" if op.form.successors else "an atomic" if op.name in ops_that(Effect.ATOMIC) else what
    return Note(_name(op), f"the value reaches {what} here")


class _Wording:
    def __init__(self, function: Op, search: Search) -> None:
        self.function, self.search = function, search

    def invocation(self, lane: int) -> str:
        x, y, z = self.search.lanes.machine.size or (1, 1, 1)
        ids = (lane % x, lane // x % y, lane // (x * y))[: 3 if z > 1 else 2]
        return f"invocation {ids if y * z > 1 else lane}"

    def who(self, witness: Witness, names_group: bool = False) -> str:
        group, words = witness.moment.group, self.invocation(witness.lane)
        if any(group) or names_group:
            words += f" of workgroup {group}"
        rounds = [str(number + 1) for _, number in witness.moment.rounds]
        if len(rounds) > 1:
            return f"{words}, in rounds {listed(rounds, 'and')} of the loops,"
        return f"{words}, in round {rounds[0]} of the loop," if rounds else words

    def diagnostic(self, finding: found.Finding) -> Diagnostic:
        if isinstance(finding, found.CutShort):
            return _cut_short(finding)
        diagnostic: Diagnostic = getattr(self, type(finding).__name__.lower())(finding)
        witness = finding.second.witness if isinstance(finding, found.Race) else finding.witness
        calls = [Note(_name(call), "called from here") for call in witness.moment.calls[::-1]]
        assumed = listed(sorted(self.search.assumptions), "and")
        message = diagnostic.message + (f" (assuming {assumed})" if assumed else "")
        return diagnostic._replace(message=message, related=[*diagnostic.related, *calls])

    def race(self, race: found.Race) -> Diagnostic:
        (first, first_verb), (second, second_verb) = race.first, race.second
        across = first.moment.group != second.moment.group
        reason = "nothing orders two workgroups" if across else "no barrier stands between them"
        related = [Note(_operand(first.op), f"{self.who(first, across)} {first_verb} it here")]
        if race.barrier:
            shortfall = _shortfall(race.barrier, race.storage)
            reason = f"the barrier between them {shortfall}"
            related.append(Note(_name(race.barrier), f"this {shortfall}", True))
        elif first.op is second.op and first.moment == second.moment:
            reason, related = "they store different values at once", []
        return Diagnostic(
            _operand(second.op),
            f"{self.who(second, across)} {second_verb} `{race.element}`, "
            f"which {self.who(first, across)} {first_verb}, and {reason}",
            related,
            partial(fixes.for_race, self.function, race),
            "data-race",
            cause=first.op,
        )

    def divergence(self, divergence: found.Divergence) -> Diagnostic:
        op, branch = divergence.witness.op, divergence.branch
        what = "barrier" if op.name == "spirv.ControlBarrier" else "cooperative-matrix op"
        scope = "subgroup" if divergence.scope == "Subgroup" else "workgroup"
        return Diagnostic(
            _name(op),
            f"only {divergence.arrived} of the {scope}'s {divergence.expected} invocations reach this "
            f"{what}: {self.who(divergence.witness)} does, and {self.invocation(divergence.absent)} does not",
            [Note(_operand(branch), "they part here")] if branch else [],
            partial(fixes.for_divergence, self.function, op),
            "divergent-barrier",
        )

    def overrun(self, overrun: found.Overrun) -> Diagnostic:
        length = overrun.length
        valid = "indices start at 0" if length is None else f"indices run from 0 to {length - 1}"
        return Diagnostic(
            _operand(overrun.witness.op),
            f"{self.who(overrun.witness)} uses index {overrun.picked} in `{overrun.variable}`, "
            f"where the {overrun.container}'s {valid}",
            [Note(_operand(overrun.chain, overrun.position), f"the index is {overrun.picked} here", True)],
            code="out-of-bounds",
            cause=(self.function, overrun.variable),
        )

    def unset(self, unset: found.Unset) -> Diagnostic:
        op = unset.witness.op
        return Diagnostic(
            _operand(op, int(op.name == "spirv.CopyMemory")),
            f"{self.who(unset.witness)} reads `{unset.element}` before anything has written it",
            [] if unset.sink is op else [_sink(unset.sink)],
            partial(fixes.for_unset, self.function, unset.variable),
            "uninitialized-read",
            cause=unset.variable,
        )

    def undefined(self, undefined: found.Undefined) -> Diagnostic:
        deed = "uses this undefined value"
        if undefined.cause != "undef":
            deed = f"{_undefined_deed(undefined)}, so the result is undefined"
        return Diagnostic(
            _name(undefined.witness.op),
            f"{self.who(undefined.witness)} {deed}",
            [_sink(undefined.sink)],
            code="undefined-result",
        )

    def forbidden(self, forbidden: found.Forbidden) -> Diagnostic:
        variable, verb = forbidden.variable, "writes" if "rit" in forbidden.decoration else "reads"
        return Diagnostic(
            _operand(forbidden.witness.op),
            f"{self.who(forbidden.witness)} {verb} memory that is `{forbidden.decoration}`",
            [Note(variable.at(variable.form.symbol_span), "declared here")],
            code="forbidden-access",
        )

    def endless(self, endless: found.Endless) -> Diagnostic:
        loop, lane, moment = endless.witness
        who = self.who(Witness(loop, lane, moment._replace(rounds=moment.rounds[:-1])))
        reason = "its exit test can never change" if endless.test else "it has no way out"
        related = [Note(_operand(endless.test), "the same in every round", True)] if endless.test else []
        return Diagnostic(
            _name(loop), f"{who} never leaves this loop: {reason}", related, code="endless-loop"
        )


def _shortfall(barrier: Op, storage: str) -> str:
    scopes = barrier_of(barrier.form)
    if scopes.execution < WORKGROUP or (scopes.memory < WORKGROUP and SEMANTICS[storage] in scopes.semantics):
        return "has a narrower scope than the workgroup"
    return f"does not name `{SEMANTICS[storage]}` in its semantics"


def _undefined_deed(undefined: found.Undefined) -> str:
    op, cause, numbers = undefined.witness.op, undefined.cause, undefined.operands
    shown, type_ = (
        listed([f"{number:.10g}" if isinstance(number, float) else str(number) for number in numbers], "and"),
        scalar_of(op.results[0].type),
    )
    if cause == "shuffle":
        return f"reads lane {shown} of its subgroup, which is not active here"
    if cause == "conversion":
        return f"converts {shown}, which `{type_}` cannot hold{'' if op.name.endswith('S') else ' unsigned'}"
    if cause == "negative":
        return f"takes a signed remainder of {shown}, and a shader allows no negative operand"
    if cause != "operands":
        return f"overflows `{type_}` with {shown} under `{cause}`"
    if "Shift" in op.name:
        return f"shifts an `{type_}` by {numbers[-1]}"
    return "divides by zero" if len(numbers) < 3 and numbers[-1] == 0 else f"gives this op {shown}"


def _cut_short(cut: found.CutShort) -> Diagnostic:
    what = "the search for hazards reached its bound here"
    if cut.rounds:
        what = (
            f"the search for hazards passed over {cut.rounds:,} rounds of this loop to stay within its bound"
        )
    return Diagnostic(_name(cut.op), f"{what}; `spirv-mlir run` checks the rest", code="hazards-cut-short")


def diagnostics_of(function: Op, search: Search) -> Iterator[Diagnostic]:
    return map(_Wording(function, search).diagnostic, search.findings.values())


def needless(barrier: Op) -> Diagnostic:
    message = "this barrier keeps no two accesses apart, so the kernel is the same without it"
    return Diagnostic(_name(barrier), message, (), [fixes.removal(barrier)], "needless-barrier")
