"""The lens and the code actions that start the debugger, and the launch that each stands for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from spirv_mlir.analysis.entry_points import entry_points_reaching
from spirv_mlir.ide import run
from spirv_mlir.ide.command_names import DEBUG, DEBUG_HAZARD, RUN
from spirv_mlir.ide.results import Lens
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.findings import HAZARD_CODES
from spirv_mlir.kernel.launch.comments import Comment, comment_request
from spirv_mlir.kernel.launch.kernels import is_compute_kernel
from spirv_mlir.kernel.launch.replay import flags_of
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Report
from spirv_mlir.text.positions import Position, Range

__all__ = ["Refusal", "commands_at", "hazard_command", "launch_at", "lenses"]


def lenses(document: Document, where: Range) -> Iterator[Lens]:
    """Beside each lens that runs a kernel."""
    return (Lens(each.range, "Debug", DEBUG) for each in run.lenses(document, where) if each.command == RUN)


def commands_at(document: Document, position: Position) -> Iterator[Lens]:
    runs = (each for each in run.commands_at(document, position) if each.command == RUN)
    return (Lens(each.range, "Debug this kernel", DEBUG) for each in runs)


def hazard_command(report: Report) -> Lens | None:
    is_hazard = report.code in HAZARD_CODES
    return Lens(report.range, f"Debug this `{report.code}`", DEBUG_HAZARD) if is_hazard else None


def _kernel_near(document: Document, position: Position) -> Op | None:
    """The kernel at a position, or else the first that calls the function there."""
    statement = document.statement_at(position)
    function = statement.function if isinstance(statement, Op) else None
    callers = (each.function for each in entry_points_reaching(function)) if function else ()
    return run.kernel_at(document, position) or next(filter(is_compute_kernel, callers), None)


def launch_at(
    document: Document,
    position: Position,
    hazards: Iterable[Report] | None,
    typed: Mapping[Range, str],
    folder: str,
) -> dict[str, object]:
    """The adapter's launch but for its `program`. With `hazards`, it runs to the one that starts there.

    `typed` has the flags that the user gave the last run, by the place of its kernel's name.
    """
    if (kernel := _kernel_near(document, position)) is None or kernel.module is None:
        raise Refusal("there is no compute kernel here, or more than one; put the cursor in the one to debug")
    flags = Comment(0, typed.get(kernel.range(kernel.form.name_span), ""))
    words = flags_of(comment_request(flags, folder))
    launch: dict[str, object] = {
        "type": "spirv-mlir",
        "request": "launch",
        "name": f"@{kernel.form.symbol}",
        "args": [
            *words,
            f"--module={document.modules.index(kernel.module)}",
            f"--entry={kernel.form.symbol}",
        ],
    }
    if hazards is None:
        return launch
    report = next((each for each in hazards if hazard_command(each) and each.range.start == position), None)
    if report is None:
        raise Refusal("there is no hazard here any more")
    return launch | {"hazard": {"code": report.code, "line": position.line + 1}}
