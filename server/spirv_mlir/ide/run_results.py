"""What the editor shows of a run: its hazards, each line's value, and a value across lanes and rounds."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from itertools import groupby
from math import prod
from typing import NamedTuple

from spirv_mlir.analysis.bindings import slots_of
from spirv_mlir.execute.arrays import as_numbers, preview
from spirv_mlir.execute.outcome import Outcome
from spirv_mlir.execute.running import Options, run_kernel
from spirv_mlir.execute.simulating import Progress, tracing_of
from spirv_mlir.ide.command_names import CHOOSE_INVOCATION, KEEP_LAUNCH, RUN_WITH_FLAGS
from spirv_mlir.ide.names import mention_at
from spirv_mlir.ide.results import Hover, InlayHint, Lens
from spirv_mlir.ide.run import kernel_at
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.kernel.findings import Invocation
from spirv_mlir.kernel.launch.comments import Comment, comment_request
from spirv_mlir.kernel.launch.resolver import Launch
from spirv_mlir.kernel.names import coordinates
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.wording import invocation_name
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.observers.trace import History, Sample
from spirv_mlir.text import markdown
from spirv_mlir.text.diagnostics import Report, Severity
from spirv_mlir.text.positions import Position, Range, TextEdit
from spirv_mlir.text.wording import shortened

_HINT_LENGTH = 48
_ROW_WIDTH = 64


def _line_of(subject: Value | Op) -> int:
    return subject.line if isinstance(subject, Op) else subject.block.region.op.range(subject.site).start.line


def _rows(noun: str, texts: list[str], first: int) -> list[str]:
    """Short values stand eight to a row, so that a whole subgroup fits a hover. Long repeats share a row."""
    runs = [[*run] for _, run in groupby(range(len(texts)), texts.__getitem__)]
    width = max(map(len, texts))
    count = next((count for count in (8, 4, 2) if count * (width + 2) <= _ROW_WIDTH), 1)
    grid = [[*range(start, min(start + count, len(texts)))] for start in range(0, len(texts), count)]
    is_grid = len(grid) < len(runs)
    rows = []
    for row in grid if is_grid else runs:
        label = f"{noun}s {row[0] + first}-{row[-1] + first}" if row[1:] else f"{noun} {row[0] + first}"
        cells = "  ".join(texts[index].rjust(width) for index in row) if is_grid else texts[row[0]]
        rows.append(f"{label:<13} {shortened(cells, 100) if len(cells) > 100 else cells}")
    return rows


def _across_lanes(sample: Sample) -> str:
    texts = [sample.text(lane) if is_active else "-" for lane, is_active in enumerate(sample.active)]
    return markdown.block("\n".join(_rows("lane", texts, 0)), "text")


def _over_rounds(history: History) -> str:
    rows = _rows("round", [each.text() for each in history.first], 1)
    if history.last and history.count > len(history.first):
        rows += ["…"] * (history.count > len(history.first) + 1)
        rows += _rows("round", [history.last.text()], history.count)
    return markdown.block("\n".join(rows), "text")


def _written_buffers(kernel: Op, outcome: Outcome) -> dict[int, str]:
    """What they hold in the end, by the line that declares them."""
    by_line: dict[int, list[str]] = {}
    for slot, holder in slots_of(kernel).items():
        if (buffer := outcome.buffers.get(slot)) and buffer.is_written:
            name = f"{buffer.name} " * isinstance(holder, Value)
            numbers = preview(as_numbers(buffer.array, buffer.is_bf16))
            by_line.setdefault(_line_of(holder), []).append(f"{name}ends as {numbers}")
    return {line: "; ".join(texts) for line, texts in by_line.items()}


class Asked(NamedTuple):
    """`invocation` is written `X,Y,Z@X,Y,Z`, the workgroup last. Without one, it is one that meets a hazard.

    `flags` are those of a `run` comment, for a text that `is_read_only`.
    """

    folder: str
    invocation: str
    flags: str
    is_read_only: bool


def _remarks(outcome: Outcome) -> list[Report]:
    """What the host must see to, and each place that was not reached, with the whole of its op."""
    needs = [each._replace(severity=Severity.INFO, code="needs") for each in outcome.needs]
    ops = ((each, each.diagnostic and each.diagnostic.span.anchor) for each in outcome.unreached)
    return needs + [each._replace(range=op.extent) if isinstance(op, Op) else each for each, op in ops]


class ShownRun:
    """Runs the kernel at a position, in a document that nobody edits from then on. Raises `Refusal`.

    `flags` give the launch whose values are shown, beyond what the text gives.
    """

    def __init__(
        self, document: Document, position: Position, asked: Asked, progress: Progress | None = None
    ) -> None:
        kernel = kernel_at(document, position)
        if kernel is None:
            raise Refusal(
                "there is no compute kernel here, or more than one; put the cursor in the one to run"
            )
        request = comment_request(Comment(0, asked.flags), asked.folder)
        options = Options(asked.folder, tracing=tracing_of(asked.invocation), progress=progress)
        outcome = run_kernel(document, kernel, request, options)
        if outcome.launch is None:
            first = outcome.reports[0]
            raise Refusal(f"the module has an error on line {first.range.start.line + 1}: {first.message}")
        self._document, self.reports = document, outcome.reports
        self.notes, self.printed = outcome.notes, outcome.printed
        self.kernel = kernel.range(kernel.form.name_span)
        self.summary, self.remarks = f"@{kernel.form.symbol}: {outcome.verdict}", _remarks(outcome)
        self.asked, self.flags = asked.flags, f"{asked.flags} {shlex.join(outcome.guesses)}".strip()
        self._function = kernel
        self.invocation = self._who = ""
        self.neighbours: list[str] = []
        self.lenses: list[Lens] = []
        self._contents = _written_buffers(kernel, outcome)
        self._histories = outcome.trace.histories if outcome.trace else {}
        self._by_line: dict[int, list[Value | Op]] = {}
        for subject in self._histories:
            self._by_line.setdefault(_line_of(subject), []).append(subject)
        if outcome.trace:
            self._name_invocation(outcome.trace.invocation, outcome.launch)
        self._commands = [Lens(self.kernel, "Keep this launch as a `run` comment", KEEP_LAUNCH)] * bool(
            self.flags
        )
        if asked.is_read_only:
            self._commands = [Lens(self.kernel, "Run with flags", RUN_WITH_FLAGS)]
        self.lenses += self._commands

    def commands_at(self, position: Position) -> list[Lens]:
        return self._commands if self._function.line <= position.line <= self._function.end.line else []

    def comment(self) -> TextEdit:
        """Puts the flags right above the kernel, where they override any other comment."""
        start = Position(self._function.line, 0)
        line = self._document.lines[start.line]
        indent = line[: len(line) - len(line.lstrip())]
        return TextEdit(Range(start, start), f"{indent}// spirv-mlir: run {self.flags}\n")

    def _name_invocation(self, shown: Invocation, launch: Launch) -> None:
        def spelled(invocation: Invocation) -> str:
            group, local = map(coordinates, invocation, (launch.groups, launch.workgroup_size))
            return "{},{},{}@{},{},{}".format(*local, *group)

        self.invocation = spelled(shown)
        self._who = invocation_name(shown, launch)
        self.lenses = [Lens(self.kernel, f"Showing {self._who}", CHOOSE_INVOCATION)]
        groups, size = prod(launch.groups), prod(launch.workgroup_size)
        steps = ((0, -1), (0, 1), (1, 0))
        near = (
            Invocation((shown.group + across) % groups, (shown.local + along) % size)
            for across, along in steps
        )
        self.neighbours = [spelled(each) for each in dict.fromkeys(near) if each != shown]

    def inlay_hints(self, where: Range) -> Iterator[InlayHint]:
        lines = self._document.lines
        for line in range(where.start.line, min(where.end.line + 1, len(lines))):
            subjects, labels = self._by_line.get(line, ()), []
            for subject in subjects:
                history = self._histories[subject]
                assert history.last is not None
                name = (
                    "stores" if isinstance(subject, Op) else f"{subject.name} =" if len(subjects) > 1 else "="
                )
                labels.append(f"{name} {shortened(history.last.text(), _HINT_LENGTH)}")
            end = Position(line, len(lines[line]))
            if labels:
                times = f" (last of {history.count:,})" if history.count > 1 else ""
                yield InlayHint(end, ", ".join(labels) + times, f"In {self._who}")
            if line in self._contents:
                yield InlayHint(end, self._contents[line], markdown.code(self._contents[line]))

    def hover(self, position: Position) -> Hover | None:
        found = mention_at(self._document, position)
        definition = found.entity.definition if found else None
        subjects = self._by_line.get(definition.start.line, ()) if definition else ()
        values = (each for each in subjects if isinstance(each, Value))
        named = (value for value in values if value.block.region.op.range(value.site) == definition)
        history = next((self._histories[value] for value in named), None)
        if found is None or history is None or history.last is None:
            return None
        parts = [f"**In {self._who}:** {markdown.code(shortened(history.last.text(), 400))}"]
        parts += [
            f"Across its subgroup, of which it is lane {history.last.lane}"
            + (", the last time" if history.count > 1 else "")
            + (" (`-` is inactive):" if not history.last.active.all() else ":"),
            _across_lanes(history.last),
        ]
        if history.count > 1:
            parts += [f"In its {history.count:,} rounds:", _over_rounds(history)]
        return Hover(found.range, "\n\n".join(parts))
