"""Runs the registered checks on the ops, regions, modules and groups that need them."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import Any, NamedTuple

from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Block, Op, Part, Piece, Region
from spirv_mlir.ir.queries import form_query
from spirv_mlir.model.checking import Check, CheckSet
from spirv_mlir.model.editing.change import Change
from spirv_mlir.model.findings import Findings, crash
from spirv_mlir.text.diagnostics import Diagnostic, Severity
from spirv_mlir.text.interruption import checkpoint
from spirv_mlir.text.positions import Range
from spirv_mlir.text.settings import Settings
from spirv_mlir.text.statement import Page


class Plan(NamedTuple):
    """What a form's own checks found, and which others apply to it, gates first."""

    found: list[Diagnostic]
    environment: list[Check]
    op: list[Check]
    region: list[Check]
    module: list[Check]
    group: list[Check]


_NOTHING = Plan([], [], [], [], [], [])
_form_of = attrgetter("form")
_FIRST, _SECOND = "first tier", "second tier"


def _run(check: Check, form: Form, *arguments: Any) -> list[Diagnostic]:
    try:
        found = list(check.function(*arguments))
    except Exception as error:
        return [crash(f"the check for `{check.rule.code}`", error, form.name_span)]
    return [each if each.code else each._replace(code=check.rule.code) for each in found] if found else found


def has_error(found: list[Diagnostic], checks: CheckSet) -> bool:
    return any(checks.severity_of(each) is Severity.ERROR for each in found)


@form_query
def plan_of(form: Form, checks: CheckSet) -> Plan:
    plan = plan_of(form.twin, checks) if form.twin else None
    if plan is None or plan.found:
        return _NOTHING if form.broken else _make_plan(form, checks)
    return plan


def _make_plan(form: Form, checks: CheckSet) -> Plan:
    plan = Plan([], [], [], [], [], [])
    for check in checks.for_op(form.name):
        try:
            if check.when and not check.when(form):
                continue
        except Exception as error:
            plan.found.append(crash(f"the check for `{check.rule.code}`", error, form.name_span))
            continue
        if check.scope != "form":
            getattr(plan, check.scope).append(check)
        elif found := _run(check, form, form):
            plan.found.extend(found)
            if check.gate and has_error(found, checks):
                return _NOTHING._replace(found=plan.found)
    return plan


def file_findings(lines: list[str], settings: Settings, checks: CheckSet) -> Findings:
    findings, start = Findings(settings, checks), Part("", [], Page(0), 0, 0)
    for check in findings.check_set.of_file:
        findings.add(findings.checks, check, start, _run(check, Form(""), lines))
    return findings


class _Plans(dict[Form, Plan | None]):
    """The plan of each form in one environment; None if nothing is found and nothing is left to check."""

    def __init__(self, around: Op | None, findings: Findings) -> None:
        self.around, self.checks, self.settings = around, findings.check_set, findings.settings

    def __missing__(self, form: Form) -> Plan | None:
        plan = self[form.twin] if form.twin else None
        if not form.twin or (plan and plan.found):
            plan = self._make(form)
        self[form] = plan
        return plan

    def _make(self, form: Form) -> Plan | None:
        plan = plan_of(form, self.checks)
        for check in plan.environment:
            if found := _run(check, form, form, self.around, self.settings):
                plan = plan._replace(found=[*plan.found, *found])
        return plan if plan.found or plan.op or plan.group else None


class Runner:
    """The checks of one piece."""

    def __init__(self, piece: Piece, findings: Findings) -> None:
        self.piece, self.findings, self.checks = piece, findings, findings.check_set
        # For each function, or the root, the ops that each group check chose.
        self._groups: dict[Op, dict[Check, set[Op]]] = {}
        self._stale_units: set[Op] = set()
        self._owed_units: set[Op] = set()
        # Ops on which a gate of `op` scope failed.
        self._barred: set[Op] = set()

    def check_all(self, statements: list[Part]) -> None:
        self._check_ops(statements, {})
        regions = [region for op in statements if type(op) is Op and op.regions for region in op.regions]
        self._check_regions([*self.piece.root.regions, *regions], self.piece.modules)

    def check_change(self, change: Change, new: list[Part], rebound: set[Op], regions: list[Region]) -> None:
        """Runs the first tier on new statements with their regions, and on all that may have read the old."""
        for old, head in change.successors.items():
            self._groups[head] = self._groups.pop(old, {})
            self._stale_units |= {old, head}
        known: dict[Op | None, _Plans] = {}
        for region in change.kept if change.moves_environment else ():
            self._check_forms_again(region, self._plans_in(region, known))
        rebound = rebound | self._readers_of_heads(change.kept)
        for op in rebound:
            self._forget(op)
        self._check_ops([*new, *rebound], known)
        self._stale_units |= change.outdated_units(self._groups)
        module = change.region.module
        holders = dict.fromkeys([*new, *(region.op for region in change.kept)])
        modules = [op for op in holders if type(op) is Op and op.form.name == "spirv.module"]
        kept = [each for each in change.kept if change.moves_environment or each in self.findings.checks]
        self._check_regions(
            [*dict.fromkeys([change.region, *regions, *kept])],
            [*modules, module] if module and change.reaches_module else modules,
        )

    def check_all_groups(self) -> None:
        self._stale_units.update(self._groups)
        self._check_groups()

    def remove(self, statements: list[Part]) -> None:
        """Drops all findings about some statements, before they are taken out of the tree."""
        findings = self.findings
        for op in statements:
            if type(op) is Op:
                self._forget(op)
                for owner in (*op.regions, (op, "module")) if op.regions else ():
                    findings.drop(findings.checks, owner)

    def _check_ops(self, ops: Iterable[Any], known: dict[Op | None, _Plans]) -> None:
        """Checks the ops among some statements, which must have no findings from checks."""
        findings = self.findings
        block: Block | None = None
        for op in ops:
            if type(op) is not Op:
                continue
            if op.block is not block:
                block = op.block
                plans = self._plans_in(block.region, known)
            plan = plans[op.form]
            if plan is None:
                continue
            if plan.found:
                findings.add_to_forms([op], plan.found)
            for check in plan.op:
                if found := _run(check, op.form, op):
                    findings.add(findings.checks, op, op, found)
                    if check.gate and has_error(found, self.checks):
                        self._barred.add(op)
                        break
            else:
                for check in plan.group:
                    unit = op.unit
                    self._groups.setdefault(unit, {}).setdefault(check, set()).add(op)
                    self._stale_units.add(unit)

    def _plans_in(self, region: Region, known: dict[Op | None, _Plans]) -> _Plans:
        if region.environment not in known:
            known[region.environment] = _Plans(region.environment, self.findings)
        return known[region.environment]

    def _check_forms_again(self, region: Region, plans: _Plans) -> None:
        """Judges the forms of a region's own ops in a new environment."""
        findings = self.findings
        for block in region.blocks:
            for op in findings.forms.keys() & block.ops if findings.forms else ():
                findings.drop(findings.forms, op)
            forms = set(map(_form_of, block.ops))
            faulty = {form: plan.found for form in forms if (plan := plans[form]) and plan.found}
            sharers: dict[Form, list[Op]] = {form: [] for form in faulty}
            for op in [op for op in block.ops if op.form in faulty] if faulty else ():
                sharers[op.form].append(op)
            for form, ops in sharers.items():
                findings.add_to_forms(ops, faulty[form])

    def _readers_of_heads(self, regions: list[Region]) -> set[Op]:
        """The ops in which the checks of `op` scope found something, or would under their new head."""
        readers: set[Op] = set()
        probes: dict[Form, list[Check]] = {}
        blamed = {op for op in self.findings.checks if isinstance(op, Op)} if regions else set()
        for block in [block for region in regions for block in region.blocks]:
            forms = set(map(_form_of, block.ops))
            for form in forms.difference(probes):
                probes[form] = [check for check in plan_of(form, self.checks).op if check.reads_heads]
            if blamed:
                readers |= blamed.intersection(block.ops)
            if suspect := set(filter(probes.get, forms)):
                for op in [op for op in block.ops if op.form in suspect]:
                    if any(_run(check, op.form, op) for check in probes[op.form]):
                        readers.add(op)
        return readers

    def _forget(self, op: Op) -> None:
        """Undoes `_check_ops` for one op."""
        self.findings.drop(self.findings.forms, op)
        self.findings.drop(self.findings.checks, op)
        self._barred.discard(op)
        if self._groups and (chosen := self._groups.get(unit := op.unit)):
            self._stale_units.add(unit)
            for ops in chosen.values():
                ops.discard(op)

    def _check_regions(self, regions: list[Region], modules: list[Op]) -> None:
        for region in regions:
            self._rerun(region, region.op, plan_of(region.op.form, self.checks).region, region)
        for module in modules:
            self._rerun((module, "module"), module, plan_of(module.form, self.checks).module, module)
        self._check_groups()

    def _rerun(self, owner: Any, op: Op, checks: list[Check], subject: Any) -> None:
        findings = self.findings
        findings.drop(findings.checks, owner)
        for check in checks if op not in self._barred else ():
            found = _run(check, op.form, subject)
            findings.add(findings.checks, owner, op, found)
            if check.gate and has_error(found, self.checks):
                break

    def _check_groups(self) -> None:
        for unit in self._stale_units:
            chosen = {check: ops for check, ops in self._groups.pop(unit, {}).items() if ops}
            if chosen:
                self._groups[unit] = chosen
            self.findings.drop(self.findings.checks, (unit, _SECOND))
            self._run_groups(unit, _FIRST)
            if any(check.second_tier for check in chosen):
                self._owed_units.add(unit)
            else:
                self._owed_units.discard(unit)
        self._stale_units = set()

    @property
    def owes_second_tier(self) -> bool:
        return bool(self._owed_units)

    def run_second_tier(self, near: Range | None = None) -> None:
        """If it is interrupted, the functions that it has finished stay finished."""
        for unit in sorted(self._owed_units, key=lambda unit: unit.start):
            if near is None or unit is self.piece.root or (unit.start <= near.end and near.start <= unit.end):
                checkpoint()
                self._run_groups(unit, _SECOND)
                self._owed_units.remove(unit)

    def _run_groups(self, unit: Op, tier: str) -> None:
        found: list[Diagnostic] = []
        for check, members in self._groups.get(unit, {}).items():
            if check.second_tier == (tier == _SECOND):
                found += _run(check, unit.form, unit, sorted(members, key=lambda op: op.start))
        self.findings.drop(self.findings.checks, (unit, tier))
        self.findings.add(self.findings.checks, (unit, tier), unit, found)
