"""What `tune` prints: configurations, and how they fared."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from spirv_mlir.cli.render.columns import aligned
from spirv_mlir.cli.terminal import harmless
from spirv_mlir.text.wording import counted

if TYPE_CHECKING:
    from spirv_mlir.analysis.iree.candidates import Candidate
    from spirv_mlir.execute.tuning.measuring import Bench, Trial
    from spirv_mlir.execute.tuning.session import Subject

_HEADINGS = ("pipeline", "tile sizes", "workgroup", "depth", "stage", "memory", "inputs")


def _fields(candidate: Candidate, own: Candidate) -> dict[str, object]:
    """The pipeline is named where it is not the file's."""
    keys = ("tile_sizes", "workgroup_size", "pipeline_depth", "store_stage")
    fields = {key: getattr(candidate, key) for key in keys}
    if candidate.pipeline != own.pipeline:
        fields["pipeline"] = candidate.pipeline
    if candidate.has_writable_inputs:
        fields["writable_inputs"] = True
    return fields


def _cells(candidate: Candidate, own: Candidate) -> list[str]:
    pipeline = "" if candidate.pipeline == own.pipeline else candidate.pipeline
    memory = None if candidate.pipeline_depth is None else candidate.memory
    cells = (pipeline, *candidate[1:5], memory, "writable" * candidate.has_writable_inputs)
    return ["" if each is None else str(each) for each in cells]


def _in_brief(candidate: Candidate, own: Candidate) -> str:
    pipeline, tiles, workgroup, depth, stage, _, inputs = _cells(candidate, own)
    words = (
        pipeline,
        tiles,
        workgroup,
        depth and f"depth {depth}, stage {stage}",
        inputs and f"{inputs} inputs",
    )
    return " ".join(filter(None, words))


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A column with nothing in it is left out."""
    columns = [column for column in zip(headings, *rows) if any(column[1:])]
    return "".join(row + "\n" for row in aligned([*zip(*columns)]))


def _milliseconds(seconds: float | None) -> str:
    return f"{seconds * 1e3:.4g}" if seconds else "-"


def configurations(candidates: Sequence[Candidate], own: Candidate, as_json: bool) -> str:
    if as_json:
        return "[" + ",\n ".join(json.dumps(_fields(candidate, own)) for candidate in candidates) + "]\n"
    return _table(_HEADINGS, [_cells(candidate, own) for candidate in candidates])


def _outcome_json(subject: Subject) -> dict[str, object]:
    def row(trial: Trial) -> dict[str, object]:
        outcome = {"seconds": trial.seconds, "speed_up": trial.speed_up, "failure": trial.failure or None}
        return {**_fields(trial.candidate, subject.kernel.own), **outcome, "original": trial.is_original}

    best = row(subject.bench.winner) if subject.bench and subject.trials else None
    return {"best": best, "merits": subject.merits or None, "trials": list(map(row, subject.trials))}


def kernel_json(subject: Subject, device: str) -> str:
    return json.dumps({"device": device, **_outcome_json(subject)}) + "\n"


def kernel_text(subject: Subject, device: str) -> str:
    assert subject.bench
    trials, rows = subject.trials, []
    for trial in trials:
        figures = [_milliseconds(trial.seconds), f"{trial.speed_up:.2f}x" if trial.speed_up else "-"]
        notes = ["the file's own" * trial.is_original, harmless(trial.failure)]
        rows.append([*_cells(trial.candidate, subject.kernel.own), *figures, "; ".join(filter(None, notes))])
    timed = sum(not trial.failure and not trial.is_original for trial in trials)
    table = _table([*_HEADINGS, "ms", "speed-up", ""], rows)
    merits = f"the winner {subject.merits}\n" if subject.merits else ""
    summary = f"timed {timed} of {len(trials) - 1} configurations on {device}: {_verdict(subject.bench)}"
    return f"{table}\n{merits}{summary}\n"


def _verdict(bench: Bench) -> str:
    winner = bench.winner
    if winner.is_original:
        return (
            "none gives the right numbers" if winner.failure else "none is clearly faster than the file's own"
        )
    if bench.own.failure:
        return f"the file's own gives wrong numbers; the best that is right is {winner.speed_up:.2f}x as fast"
    return f"the best is {winner.speed_up:.2f}x as fast as the file's own"


def _times(subject: Subject) -> tuple[float, float] | None:
    """The seconds of all its launches, as the file has it and with the winner."""
    if not subject.bench or not subject.trials or subject.own_failure:
        return None
    own, best = (
        subject.inputs.launches * (each.seconds or 0) for each in (subject.bench.own, subject.bench.winner)
    )
    return own, best


def _totals(subjects: Sequence[Subject]) -> tuple[float, float]:
    times = list(filter(None, map(_times, subjects)))
    return sum(own for own, _ in times), sum(best for _, best in times)


def note_on(subject: Subject) -> str:
    """Why a kernel of a model was not tuned, or what is wrong with it."""
    if subject.refusal or subject.own_failure:
        return subject.refusal or f"the file's own configuration fails: {subject.own_failure}"
    if subject.bench and subject.trials and subject.bench.own.failure:
        return f"the file's own configuration gives {subject.bench.own.failure}"
    if not subject.trials and (subject.bench or not subject.builds):
        return "it was not reached"
    return subject.why_alone if len(subject.trials or subject.builds) == 1 else ""


def model_json(subjects: Sequence[Subject], device: str) -> str:
    kernels = [
        {
            "name": each.kernel.name,
            "launches": None if each.refusal else each.inputs.launches,
            "note": note_on(each) or None,
            **_outcome_json(each),
        }
        for each in subjects
    ]
    own, best = _totals(subjects)
    totals = {"original_seconds": own, "seconds": best, "speed_up": own / best if best else None}
    return json.dumps({"device": device, **totals, "kernels": kernels}) + "\n"


def model_text(subjects: Sequence[Subject], device: str) -> str:
    rows = []
    for subject in subjects:
        cells = ["-"] * 5 + [""]
        if times := _times(subject):
            winner, own = subject.winner, subject.kernel.own
            choice = "" if winner == own else _in_brief(winner, own)
            counts = [str(subject.inputs.launches), str(len(subject.trials) - 1)]
            cells = [*counts, *map(_milliseconds, times), f"{times[0] / times[1]:.2f}x", choice]
        rows.append([str(subject.index), harmless(subject.kernel.name), *cells])
    headings = ("", "kernel", "launches", "tried", "ms before", "ms after", "speed-up", "winner")
    (own_seconds, best), timed = _totals(subjects), sum(map(bool, map(_times, subjects)))
    total = f"{_milliseconds(own_seconds)} ms before, {_milliseconds(best)} ms after"
    verdict = f": {total}, {own_seconds / best:.2f}x as fast" if best else ""
    summary = f"timed {timed} of {counted(len(subjects), 'kernel')} on {device}{verdict}"
    return f"{_table(headings, rows)}\n{notes(subjects)}{summary}\n"


def notes(subjects: Sequence[Subject]) -> str:
    lines = [
        (each.index, note_on(each) or (each.merits and f"the winner {each.merits}")) for each in subjects
    ]
    return "".join(f"kernel {index}: {harmless(note)}\n" for index, note in lines if note)
