"""Follows each `spirv.module` through a log, and lists the forms that the passes gave it."""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.analysis.logs.history import History, Sight, Step
from spirv_mlir.analysis.logs.outline import SPIRV_MODULE


class Version(NamedTuple):
    """The module as it stood at a step, whose dump may show just one of its functions."""

    step: Step
    sight: Sight


class Lineage:
    """`settled` is the last sight of IREE's variant around the module, whose export says how to launch it.

    `hosted` is the last sight of a whole program that has the module, and a host function that dispatches.
    """

    def __init__(self) -> None:
        self.versions: list[Version] = []
        self.settled: Sight | None = None
        self.hosted: Sight | None = None


def lineages(history: History) -> list[Lineage]:
    found: list[Lineage] = []
    # By the hash of a version.
    known: dict[int, Lineage] = {}
    programs: list[Sight] = []
    for step in history.steps():
        before, after = step.around or (step.earlier, step.sight)
        modules = _modules(after)
        if any(module.whole not in known for module in modules) or step.changed:
            kept = {module.whole for module in modules}
            gone = [each for each in (_modules(before) if before else ()) if each.whole not in kept]
            if step.dump.header.is_before:
                # The module was seen by itself before any dump showed the op around it with it inside.
                alone = (each.versions[-1].sight for each in found if each.versions[0].step.earlier is None)
                gone += [each for each in alone if each.whole not in kept]
            for module in modules:
                earlier = _forerunner(module, gone)
                lineage = known.get((earlier or module).whole)
                if lineage is None:
                    found.append(lineage := Lineage())
                if earlier or module.whole not in known:
                    lineage.versions.append(Version(step, module))
                known[module.whole] = lineage
        if modules and not step.around:
            programs.append(step.program or step.sight)
        for variant in after.walk() if modules else ():
            for module in _modules(variant) if variant.unit.kind.endswith(".variant") else ():
                lineage = known[module.whole]
                if lineage.settled is None or _counts_workgroups(variant):
                    lineage.settled = variant
    # Late passes lower the host function to calls of the runtime.
    if program := next((each for each in reversed(programs) if _has_host(history, each)), None):
        for module in _modules(program):
            if module.whole in known:
                known[module.whole].hosted = program
    return found


def _has_host(history: History, sight: Sight) -> bool:
    functions = (each for each in sight.walk() if each.unit.kind in ("util.func", "func.func"))
    return any(
        history.mentions(each, word)
        for each in functions
        for word in ("stream.cmd.dispatch", "gpu.launch_func")
    )


def _counts_workgroups(variant: Sight) -> bool:
    """Late passes drop the region of an export, and with it the count."""
    return any(each.kind.endswith(".export") for each in variant.unit.children)


def _modules(sight: Sight) -> list[Sight]:
    return [each for each in sight.walk() if each.unit.kind == SPIRV_MODULE]


def _forerunner(module: Sight, gone: list[Sight]) -> Sight | None:
    """Takes from the modules that a pass did away with the first that shares a function with this one."""
    names = _functions(module)
    index = next((index for index, each in enumerate(gone) if names & _functions(each)), None)
    return None if index is None else gone.pop(index)


def _functions(module: Sight) -> set[str]:
    return {each.symbol for each in module.unit.children}
