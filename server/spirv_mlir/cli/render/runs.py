"""What `run` prints of an outcome, as text and as JSON."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any

from spirv_mlir.analysis.bindings import slot_name
from spirv_mlir.api.results import coverage_of, needs_of
from spirv_mlir.cli.render import text, traces
from spirv_mlir.cli.render.json import entries, plain
from spirv_mlir.cli.terminal import harmless
from spirv_mlir.execute.arrays import as_numbers, preview, type_name
from spirv_mlir.execute.outcome import SIMULATOR, Outcome
from spirv_mlir.kernel.wording import invocation_name
from spirv_mlir.text.diagnostics import Report, shown_place
from spirv_mlir.text.wording import counted

_MAX_ERRORS, _MAX_NEEDS, _MAX_UNREACHED_LINES = 100, 12, 40


def as_json(outcome: Outcome, name: str) -> dict[str, Any]:
    found = zip(entries(name, outcome.reports), map(outcome.replay_of, outcome.reports))
    coverage = coverage_of(len(outcome.places), outcome.unreached)
    answer: dict[str, Any] = {
        "diagnostics": [{**entry, "replay": replay} for entry, replay in found],
        "notes": outcome.notes,
        "launches": outcome.launches,
        "coverage": {**coverage._asdict(), "unreached": [*map(plain, coverage.unreached)]},
        "needs": [*map(plain, needs_of(outcome.needs))],
        "expectations": {"met": outcome.expectations_met, "total": outcome.expectations},
    }
    if launch := outcome.launch:
        answer |= {
            "entry": launch.function.form.symbol,
            "groups": launch.groups,
            "workgroup_size": launch.workgroup_size,
            "subgroup_size": launch.subgroup_size,
            "guesses": outcome.guesses,
            "device": outcome.device,
            "seconds": outcome.seconds,
            "ops": outcome.op_count,
            "printed": outcome.printed,
        }
    answer["buffers"] = [
        {
            "set": slot[0],
            "binding": slot[1],
            "name": result.name,
            "type": type_name(result.array, result.is_bf16),
            "made_up": result.is_made_up,
            "written": result.is_written,
            "preview": preview(as_numbers(result.array, result.is_bf16)),
        }
        for slot, result in outcome.buffers.items()
    ]
    if outcome.trace:
        answer["trace"] = traces.as_json(outcome.trace)
    return answer


def _values(outcome: Outcome, path: str, is_binary: bool) -> Iterator[str]:
    yield from (line for each in outcome.printed for line in each.removesuffix("\n").split("\n"))
    if (trace := outcome.trace) and outcome.launch:
        yield f"{invocation_name(trace.invocation, outcome.launch)}:"
        yield from traces.as_text(trace, path, is_binary)
        if more := trace.event_count - len(trace.events):
            yield f"and {more:,} more values"
        yield ""


def _place(path: str, report: Report) -> tuple[str, int]:
    file, where = shown_place(path, report.range, report.origin)
    return file, where.start.line + 1


def _needs(path: str, needs: Sequence[Report]) -> Iterator[str]:
    for each in needs[:_MAX_NEEDS]:
        yield "{}:{}: needs: {}".format(*_place(path, each), each.message)
    if more := len(needs[_MAX_NEEDS:]):
        yield f"and {counted(more, 'more need')}, which `--format json` lists"


def _unreached(path: str, reports: Sequence[Report]) -> Iterator[str]:
    files: dict[str, list[str]] = {}
    for file, line in sorted({_place(path, each) for each in reports}):
        files.setdefault(file, []).append(str(line))
    for file, lines in files.items():
        more = f" and {len(lines) - _MAX_UNREACHED_LINES:,} more" * (len(lines) > _MAX_UNREACHED_LINES)
        yield f"not reached: {file}:{', '.join(lines[:_MAX_UNREACHED_LINES])}{more}"


def _buffers(outcome: Outcome) -> Iterator[str]:
    written = {slot: each for slot, each in outcome.buffers.items() if each.is_written}
    is_guessed = outcome.launches > 1 or not {"--push", "--uniform"}.isdisjoint(outcome.guesses)
    if is_guessed and (written or outcome.trace or outcome.printed):
        yield f"values shown are of: {shlex.join(outcome.guesses)}"
    for slot, result in written.items():
        numbers, kind = as_numbers(result.array, result.is_bf16), type_name(result.array, result.is_bf16)
        yield f"buffer {slot_name(slot)} {result.name}".rstrip() + f": {kind} = {preview(numbers)}"


def _last_line(outcome: Outcome) -> str:
    launch, verdict = outcome.launch, outcome.verdict
    if launch is None or outcome.seconds is None:
        return f"{verdict}, so nothing ran"
    kernel = f"@{launch.function.form.symbol}"
    if outcome.launches > 1:
        return f"searched {kernel} on the simulator: {verdict}"
    shape = f"{counted(prod(launch.groups), 'workgroup')} of {prod(launch.workgroup_size)}"
    where = f"in subgroups of {launch.subgroup_size}, on the simulator"
    if outcome.device != SIMULATOR:
        where = f"on {outcome.device} in {outcome.seconds * 1e3:.3f} ms"
        verdict = verdict.replace("no fault found", "a device checks for no hazard")
    return f"ran {kernel} as {shape}, {where}: {verdict}"


def with_replay(path: str, lines: Sequence[str], report: Report, replay: Sequence[str], colour: bool) -> str:
    flags = f"{' ' * len(str(len(lines)))}  = replay: {harmless(shlex.join(replay))}\n" if replay else ""
    return text.render(path, lines, [report], colour).removesuffix("\n") + flags + "\n"


def as_text(outcome: Outcome, path: str, lines: Sequence[str], colour: bool, is_binary: bool) -> str:
    before = "".join(harmless(row) + "\n" for row in _values(outcome, path, is_binary))
    found = (
        with_replay(path, lines, each, outcome.replay_of(each) if outcome.guesses else (), colour)
        for each in outcome.reports[:_MAX_ERRORS]
    )
    after = [
        *_needs(path, outcome.needs),
        *(f"note: {note}" for note in outcome.notes),
        *_buffers(outcome),
        *_unreached(path, outcome.unreached),
        _last_line(outcome),
    ]
    return before + "".join(found) + "".join(harmless(row) + "\n" for row in after)
