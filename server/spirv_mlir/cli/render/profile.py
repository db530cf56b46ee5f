"""A profile as text, which leads with what wastes most, and as JSON."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from spirv_mlir.cli.render.columns import aligned
from spirv_mlir.cli.render.json import source_entry
from spirv_mlir.execute.profiling.counts import Profile, Totals
from spirv_mlir.execute.profiling.lines import (
    DISCLAIMER,
    LineCounts,
    by_line,
    launch_words,
    summary_rows,
    summed,
)
from spirv_mlir.execute.profiling.running import DispatchProfile
from spirv_mlir.execute.profiling.wastes import Waste, wastes_in
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.sources import origin_of, source_lines
from spirv_mlir.text.wording import counted, shortened

_LEADING = 3
# Of a kernel with more lines than this, only those that access memory or wait are listed.
_MAX_LISTED_WHOLE = 120
_TEXT_WIDTH, _NARROW_TEXT_WIDTH = 80, 36
_HEAD = f"{'line':>5} {'executions':>10} {'lanes':>5} {'bytes':>11} {'sectors/ideal':>17} {'ways':>4}"


class Profiled(NamedTuple):
    """One file. A model has a profile for each of its `dispatches`, and a kernel has one."""

    name: str
    lines: Sequence[str]
    is_binary: bool
    profiles: Sequence[Profile]
    dispatches: Sequence[DispatchProfile] | None

    @property
    def totals(self) -> Totals:
        return Totals(*(sum(each.totals[n] for each in self.profiles) for n in range(len(Totals._fields))))

    def place_of(self, op: Op) -> tuple[str, int]:
        """A binary's ops stand on the lines of its source."""
        origin = origin_of(op) if self.is_binary else None
        return (origin.path, origin.line) if origin else (self.name, op.line + 1)


def _wastes(file: Profiled) -> list[Waste]:
    """Ops of one line that waste in the same way count once."""
    every = sorted(
        (each for profile in file.profiles for each in wastes_in(profile)), key=lambda each: -each.weight
    )
    first: dict[object, Waste] = {}
    for each in every:
        first.setdefault((file.place_of(each.op), each.kind, each.variable), each)
    return list(first.values())


def _waste_rows(file: Profiled) -> Iterator[str]:
    if not (wastes := _wastes(file)):
        yield f"{file.name}: no place wastes a tenth of its sectors, bank turns or lanes"
    for number, each in enumerate(wastes[:_LEADING], 1):
        yield "{}. {}:{}: {}".format(number, *file.place_of(each.op), each.reason)
        yield f"   {each.advice}"
    yield ""


def _count_cells(number: int, counts: LineCounts) -> str:
    size = "" if counts.bytes is None else f"{counts.bytes:,}"
    sectors = "" if counts.sectors is None else f"{counts.sectors:,}/{counts.ideal_sectors:,}"
    ran = f"{number:>5} {counts.executions:>10,} {counts.active_lanes:>5.3g}"
    return f"{ran} {size:>11} {sectors:>17} {counts.ways or '':>4}"


def _listing(file: Profiled, profile: Profile, width: int, is_brief: bool) -> Iterator[str]:
    places = {op: file.place_of(op) for op in profile.ops}
    has_source = any(path != file.name for path, _ in places.values())
    lines = by_line(profile, lambda op: None if has_source and places[op][0] == file.name else places[op])
    barriers = {places[op] for op in profile.ops if "ControlBarrier" in op.name}
    if is_brief or len(lines) > _MAX_LISTED_WHOLE:
        lines = {
            place: counts for place, counts in lines.items() if counts.bytes is not None or place in barriers
        }
    for path in dict.fromkeys(path for path, _ in lines):
        texts = source_lines(profile.launch.module, path, file.name) if has_source else file.lines
        yield f"{_HEAD} | {shortened(path, width)}"
        for number in sorted(line for own, line in lines if own == path):
            text = "".join(texts[number - 1 : number]).expandtabs(4).rstrip()
            text = text.strip() if is_brief else text
            text = text if len(text) <= width else text[: width - 1] + "…"
            yield f"{_count_cells(number, lines[path, number])} | {text}"


def _cost(profile: Profile) -> int:
    totals = profile.totals
    return totals.executions + totals.sectors + totals.extra_bank_turns


def _ranking(dispatches: Sequence[DispatchProfile]) -> Iterator[str]:
    whole = sum(_cost(each.profile) for each in dispatches) or 1
    rows = [["#", "line", "entry", "share", "instructions", "sectors", "ideal", "extra bank turns"]]
    for number, op, profile in sorted(dispatches, key=lambda each: -_cost(each.profile)):
        totals, entry = profile.totals, profile.launch.function.form.symbol or ""
        counts = (totals.executions, totals.sectors, totals.ideal_sectors, totals.extra_bank_turns)
        share = f"{_cost(profile) / whole:.0%}"
        rows.append([str(number), str(op.line + 1), entry, share, *(f"{n:,}" for n in counts)])
    yield from aligned(rows, numeric=(0, 1, 3, 4, 5, 6, 7))
    yield ""


def _last_line(file: Profiled) -> str:
    if file.dispatches is not None:
        return f"profiled {file.name} as {counted(len(file.dispatches), 'dispatch', 'dispatches')}"
    (profile,) = file.profiles
    return f"profiled @{profile.launch.function.form.symbol} as {launch_words(profile)}"


def as_text(files: Sequence[Profiled]) -> Iterator[str]:
    kernels = [(file, file.profiles[0]) for file in files if file.dispatches is None]
    yield from (f"note: {note}" for _, profile in kernels for note in profile.notes)
    for file in files:
        yield from _waste_rows(file)
        yield from _ranking(file.dispatches) if file.dispatches else ()
    if kernels:
        is_pair = len(kernels) > 1
        columns = [
            [*_listing(*each, _NARROW_TEXT_WIDTH if is_pair else _TEXT_WIDTH, is_pair)] for each in kernels
        ]
        yield from aligned([*zip_longest(*columns, fillvalue="")])
        summaries = [summary_rows(profile) for _, profile in kernels]
        rows = [(row[0][0], *(value for _, value in row)) for row in zip(*summaries)]
        yield ""
        yield from aligned([("", *(file.name for file, _ in kernels))] * is_pair + rows)
        yield ""
    yield f"{'; '.join(map(_last_line, files))}: {DISCLAIMER}"


def _kernel_json(profile: Profile) -> dict[str, Any]:
    launch = profile.launch
    return {
        "entry": launch.function.form.symbol,
        "groups": launch.groups,
        "workgroup_size": launch.workgroup_size,
        "subgroup_size": launch.subgroup_size,
        "sampled_groups": profile.sampled,
        "totals": {
            **profile.totals._asdict(),
            "arithmetic_per_byte": profile.totals.arithmetic_per_byte,
            "workgroup_memory": profile.workgroup_memory,
            "workgroups_per_core": profile.occupancy and profile.occupancy.workgroups,
        },
    }


def _line_json(op: Op, counts: LineCounts) -> dict[str, Any]:
    return {
        "line": op.line + 1,
        "source": source_entry(origin_of(op)),
        **{k: v for k, v in counts._asdict().items() if k != "cost"},
    }


def as_json(file: Profiled) -> dict[str, Any]:
    answer: dict[str, Any] = {
        "lines": [
            _line_json(op, summed([counts])) | ({"dispatch": number} if file.dispatches else {})
            for number, profile in enumerate(file.profiles)
            for op, counts in profile.ops.items()
        ],
        "wastes": [
            {
                "line": each.op.line + 1,
                "source": source_entry(origin_of(each.op)),
                "kind": each.kind,
                "reason": each.reason,
                "advice": each.advice,
            }
            for each in _wastes(file)
        ],
        "notes": [note for profile in file.profiles for note in profile.notes],
    }
    if file.dispatches is None:
        return answer | _kernel_json(file.profiles[0])
    dispatches = [{"line": each.op.line + 1, **_kernel_json(each.profile)} for each in file.dispatches]
    return answer | {"totals": file.totals._asdict(), "dispatches": dispatches}
