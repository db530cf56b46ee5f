"""The text edits that put other numbers into a configuration."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import starmap

from spirv_mlir.analysis.iree.aliases import confine_to_owners
from spirv_mlir.analysis.iree.config import (
    AXES,
    PIPELINING,
    SOFTWARE_PIPELINE,
    WORKGROUP_SIZE,
    KernelConfig,
    Sizes,
)
from spirv_mlir.text.diagnostics import Edit
from spirv_mlir.text.statement import Span

# An edit, with the words for it in a fix's title.
Step = tuple[str, Edit]


def pipeline_steps(config: KernelConfig) -> list[Step]:
    """The edit that names the pipeline, if the configuration was put `under` another than is written."""
    span = config.launch.pipeline_span
    written = config.op.source(span)
    name = "SPIRV" * written.startswith("SPIRV") + config.pipeline
    return [] if name == written else [(f"the pipeline to {config.pipeline}", Edit(span, name))]


def steps_for(config: KernelConfig, changes: Sizes) -> list[Step]:
    return [
        *_tile_steps(config, changes),
        *_workgroup_steps(config, changes),
        *_pipelining_steps(config, changes),
    ]


def confined_edits(
    config: KernelConfig,
    dispatch: Sequence[KernelConfig],
    steps: Sequence[Step],
    new_aliases: set[str] | None = None,
) -> list[Edit]:
    """The edits of some steps, with a copy of each alias that an op outside `dispatch` shares."""
    # A fill or an elementwise op may carry the matmul's tile sizes, and has to keep doing so.
    owners = {config.op, config.launch.holder, *(other.op for other in dispatch if not other.has_rules)}
    return confine_to_owners([edit for _, edit in steps], owners, config.op.piece, new_aliases)


def launch_edits(config: KernelConfig, pipeline: str, workgroup_size: Sequence[int]) -> list[Edit]:
    """The edits that give a dispatch another pipeline and workgroup size."""
    changes = {axis: size for axis, size in zip(AXES, workgroup_size) if config.sizes.get(axis) != size}
    steps = [*pipeline_steps(config.under(pipeline)), *_workgroup_steps(config, changes)]
    return [edit for _, edit in steps]


def _number_steps(config: KernelConfig, changes: Sizes, level: int) -> Iterator[Step]:
    for slot, size in sorted(changes.items()):
        if slot[0] == level and slot in config.spans:
            yield f"{config.name_of(slot)} to {size}", Edit(config.spans[slot], str(size))


def _is_inside(span: Span, outer: Span) -> bool:
    return span.anchor is outer.anchor and outer.start <= span.start <= outer.end


def tile_rows(config: KernelConfig, sizes: Sizes) -> list[list[int]]:
    """The tile sizes as they would be written."""

    def row(level: int, needed: int) -> list[int]:
        length = max([needed, *(index + 1 for each, index in sizes if each == level)])
        # What the rules leave open is a batch loop, tiled by 1, or a loop that this level does not tile.
        batch = [level != 2 and config.workload.loop_name(loop)[0] == "B" for loop in range(length)]
        return [sizes.get((level, loop), int(batch[loop])) for loop in range(length)]

    return list(starmap(row, enumerate(config.needed_lengths())))


def _tile_steps(config: KernelConfig, changes: Sizes) -> Iterator[Step]:
    if not config.has_rules:
        return
    rows, needed = tile_rows(config, {**config.sizes, **changes}), config.needed_lengths()
    # A number or level behind an alias of its own may stand in several places of this one list.
    scattered = any(
        not _is_inside(config.spans.get(slot, config.tiles_span), config.tiles_span)
        for slot in changes
        if slot[0] >= 0
    )
    if scattered or len(config.levels) != len(needed):
        text = str(rows)
        yield f"the tile sizes to {text}", Edit(config.tiles_span, text)
        return
    for level, written in enumerate(config.levels):
        if written.length < len(rows[level]):
            yield (
                f"the {config.level_name(level)} level to {rows[level]}",
                Edit(written.span, str(rows[level])),
            )
        else:
            yield from _number_steps(config, changes, level)


def _workgroup_steps(config: KernelConfig, changes: Sizes) -> Iterator[Step]:
    written, insertion = config.launch.workgroup, config.launch.workgroup_insertion
    if written and written.length == 3 and all(_is_inside(config.spans[axis], written.span) for axis in AXES):
        yield from _number_steps(config, changes, WORKGROUP_SIZE)
    elif not written or written.length != 3 or any(axis in changes for axis in AXES):
        sizes = [{**config.sizes, **changes}[axis] for axis in AXES]
        text = f"[{', '.join(f'{size}{insertion.number_suffix}' for size in sizes)}]"
        edit = Edit(written.span, text) if written else Edit(insertion.span, insertion.before + text)
        yield f"the workgroup size to {sizes}", edit


def _pipelining_steps(config: KernelConfig, changes: Sizes) -> Iterator[Step]:
    yield from _number_steps(config, changes, SOFTWARE_PIPELINE)
    if added := {PIPELINING[slot]: changes[slot] for slot in config.launch.missing if slot in changes}:
        insertion = config.launch.missing_insertion
        text = ", ".join(f"{key} = {value}" for key, value in added.items())
        yield f"{{{text}}}", Edit(insertion.span, insertion.before + text + insertion.after)
