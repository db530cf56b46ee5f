"""One search from start to end, and what it found."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from math import prod
from sys import maxsize

from spirv_mlir.execute.search.bench import Bench, Run
from spirv_mlir.execute.search.covering import covering
from spirv_mlir.execute.search.exploring import best_run, explore
from spirv_mlir.execute.search.needs import needs_of
from spirv_mlir.execute.search.settling import settle
from spirv_mlir.execute.search.steering import shut_branches
from spirv_mlir.execute.search.subgroups import subgroup_dependence
from spirv_mlir.execute.simulating import Progress
from spirv_mlir.kernel.blame import Blame, Culprit, is_spared
from spirv_mlir.kernel.findings import Finding, Key, OutsideMemory
from spirv_mlir.kernel.influences import GROUPS, Setting
from spirv_mlir.kernel.launch.guesses import sized_launch
from spirv_mlir.kernel.launch.inputs import parameters_of
from spirv_mlir.kernel.launch.resolver import Plan, launches_by_host
from spirv_mlir.kernel.launch.values import Knob, knob_name
from spirv_mlir.kernel.wording import name_span, operand_span, worded
from spirv_mlir.text.diagnostics import Diagnostic, Severity
from spirv_mlir.text.wording import counted, listed


class Search:
    """Searches over what a plan leaves open. Raises `Refusal` if no launch can run."""

    def __init__(self, plan: Plan, progress: Progress | None = None) -> None:
        self.plan = searched = plan
        real = launches_by_host(plan)
        if real:
            # The host's own launches are no guesses.
            searched = plan._replace(open=plan.open._replace(groups=False, parameters=()))
        elif plan.open.groups and plan.buffers and not plan.open.parameters:
            # The buffers tell the count, so it is no guess, and fewer workgroups excuse no race.
            searched = covering(plan._replace(launch=sized_launch(plan)))
            searched = searched._replace(open=plan.open._replace(groups=False, axes=()))
        self.bench = Bench(searched, progress)
        explore(self.bench, real)
        self.verdicts = settle(self.bench)
        if searched is not plan and not real and prod(searched.launch.groups) > 1:
            self._excuse_last_workgroup()
        self._has_finished = any(each.steps == maxsize for each in self.bench.runs)
        obstacle = self.bench.runs[0].obstacle
        if obstacle and not (self._has_finished or self.faults or plan.open.parameters):
            raise obstacle

    def _excuse_last_workgroup(self) -> None:
        """A host may launch only the workgroups that fit its buffers whole."""
        for key, verdict in self.verdicts.items():
            shown = verdict.shown
            if (
                isinstance(finding := shown.findings[key], OutsideMemory)
                and verdict.culprit is not Culprit.HOST
            ):
                run = self.bench.run(shown.launch._replace(groups=(1, 1, 1)), shown.data)
                if run is None or is_spared(run.trial, key, finding):
                    self.verdicts[key] = Blame(Culprit.HOST, shown, run.trial if run else None)

    def _run_of(self, verdict: Blame) -> Run:
        return next(each for each in self.bench.runs if each.trial is verdict.shown)

    @cached_property
    def faults(self) -> dict[Key, Blame]:
        """The hazards that are not the host's to avoid; the kernel's own come first."""
        own = [each for each in self.verdicts.items() if each[1].culprit is not Culprit.HOST]
        return dict(sorted(own, key=lambda each: each[1].culprit is not Culprit.KERNEL))

    def shown_run(self, is_wanted: Callable[[Finding], bool] | None = None) -> Run:
        """The launch that met a wanted hazard, or else a fault, or else the one that reached most."""
        wanted = (v for key, v in self.verdicts.items() if is_wanted and is_wanted(v.shown.findings[key]))
        verdict = next(wanted, None) or next(iter(self.faults.values()), None)
        return self._run_of(verdict) if verdict else best_run(self.bench)

    def plan_of(self, run: Run) -> Plan:
        return self.bench.plan_for(run.launch, run.data)

    def findings(self) -> list[tuple[Diagnostic, Run]]:
        """Each with a launch that shows it."""
        found = []
        for key, verdict in self.faults.items():
            run, sizes = self._run_of(verdict), [*map(str, verdict.subgroup_sizes)]
            remarks = [f"{run.counts[key]:,} times here"] * (run.counts[key] > 1)
            remarks += [f"only in subgroups of {listed(sizes)}"] if sizes else []
            diagnostic = worded(run.trial.findings[key], run.launch, "; ".join(remarks))
            found.append((diagnostic._replace(severity=Severity.WARNING) if sizes else diagnostic, run))
        found += filter(None, [subgroup_dependence(self.bench)])
        return found + [(each, best_run(self.bench)) for each in filter(None, [self._nothing_checked()])]

    def needs(self) -> list[Diagnostic]:
        return needs_of(self.plan, self.verdicts)

    def notes(self) -> list[str]:
        advice = "no guessed launch ran to its end; give one with flags, or bound the guesses with --assume"
        return [] if self._has_finished else [advice]

    def _nothing_checked(self) -> Diagnostic | None:
        bench, function = self.bench, self.plan.launch.function
        program, uniforms = bench.influences.program, {each.slot for each in parameters_of(function)} - {None}
        # A kernel that has only read its parameters has not begun.
        roots = (
            (op, program.root_of(bench.influences.copies[op][0].operands[0]))
            for op in bench.places
            if op.operands
        )
        places = set(bench.places) - {op for op, root in roots if root and root.slot in uniforms}
        if not places or places & bench.reached or self.faults:
            return None
        guard = next(iter(shut_branches(bench)[0]), None)
        message = (
            f"nothing was checked: {counted(len(bench.runs), 'launch', 'launches')} reached no barrier and "
            "no access to data"
        )
        if guard is None or guard.exit is None:
            message += ", since none ran far enough; give a small launch with flags"
            return Diagnostic(name_span(function), message, code="nothing-checked")
        sources = bench.influences.of_exit(guard)
        knobs: list[Knob] = [*parameters_of(function), *(Setting(GROUPS, axis) for axis in range(3))]
        names = [knob_name(self.plan.launch, knob) for knob in knobs if knob in sources][:6]
        message += ", since this branch kept every invocation out"
        message += f"; it depends on {listed(names, 'and')}" if names else ""
        return Diagnostic(operand_span(guard.exit), message, code="nothing-checked")


def searched_plan(
    plan: Plan,
    is_wanted: Callable[[Finding], bool] | None = None,
    progress: Progress | None = None,
) -> Plan:
    """The plan of the searched launch that met a hazard, else reached most, for `simulation_of`.

    `is_wanted` says which hazard. `replay.pinned` gives the flags of the launch. Raises `Refusal`.
    """
    if plan.expect:
        return covering(plan)
    search = Search(plan, progress)
    return search.plan_of(search.shown_run(is_wanted))
