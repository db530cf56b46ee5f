"""A configuration that a tuner may try, and the edits that put it into the file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spirv_mlir.analysis.iree import is_configured
from spirv_mlir.analysis.iree.aliases import confine_to_owners
from spirv_mlir.analysis.iree.config import AXES, DEPTH, REDUCE, STORE_STAGE, KernelConfig, Sizes
from spirv_mlir.analysis.iree.editing import confined_edits, launch_edits, steps_for
from spirv_mlir.analysis.iree.usage import promoted_memory
from spirv_mlir.ir.ops import Op
from spirv_mlir.text.diagnostics import Edit
from spirv_mlir.text.positions import TextEdit
from spirv_mlir.text.statement import Span

Rows = list[list[int]]
_BEFORE_REGION = re.compile(r"\)()\s*\{\s*$")
_LAYOUT = re.compile(r"layout\(((?:#hal.pipeline.layout)?<[^()]*ReadOnly[^()]*>)\)")


class Candidate(NamedTuple):
    """Only the two pipelines for matmuls have pipelining, and workgroup memory that is known beforehand."""

    pipeline: str
    tile_sizes: Rows
    workgroup_size: list[int]
    pipeline_depth: int | None = None
    store_stage: int | None = None
    # Bytes of workgroup memory.
    memory: int = 0
    # The kernel's inputs lose their `ReadOnly` flag.
    has_writable_inputs: bool = False

    @property
    def sizes(self) -> Sizes:
        """The same numbers by slot, as in `sizes[config.tile("M")]`."""
        sizes = {
            (level, at): size for level, row in enumerate(self.tile_sizes) for at, size in enumerate(row)
        }
        pipelining = ((DEPTH, self.pipeline_depth), (STORE_STAGE, self.store_stage))
        sizes.update((slot, size) for slot, size in pipelining if size is not None)
        sizes.update(zip(AXES, self.workgroup_size))
        return sizes

    def tile(self, level: int, loop: int) -> int:
        """0, as for IREE, where the level leaves the loop whole."""
        row = self.tile_sizes[level] if level < len(self.tile_sizes) else ()
        return row[loop] if loop < len(row) else 0


def candidate_with(config: KernelConfig, sizes: Sizes) -> Candidate:
    """The candidate that has just these numbers, under the configuration's pipeline."""
    levels = max((level + 1 for level, _ in sizes if level >= 0), default=0)
    lengths = [max((at + 1 for each, at in sizes if each == level), default=0) for level in range(levels)]
    rows = [[sizes.get((level, at), 0) for at in range(length)] for level, length in enumerate(lengths)]
    memory = promoted_memory(config, sizes)
    workgroup = [sizes.get(axis, 1) for axis in AXES]
    return Candidate(
        config.pipeline,
        rows,
        workgroup,
        sizes.get(DEPTH),
        sizes.get(STORE_STAGE),
        memory.total if memory else 0,
    )


def candidate_edits(
    config: KernelConfig, dispatch: Sequence[KernelConfig], candidate: Candidate, new_aliases: set[str]
) -> list[TextEdit]:
    """`new_aliases` has the names that other edits of the same text define, and gains those of these."""
    if config.is_matmul:
        changes = {slot: size for slot, size in candidate.sizes.items() if config.sizes.get(slot) != size}
        edits = confined_edits(config, dispatch, steps_for(config, changes), new_aliases)
    else:
        tiles = (Edit(each.tiles_span, str(tiles_for(each.op, config, candidate))) for each in dispatch)
        launch = launch_edits(config, candidate.pipeline, candidate.workgroup_size)
        owners = {config.launch.holder, *(each.op for each in dispatch)}
        edits = confine_to_owners(dict.fromkeys([*tiles, *launch]), owners, config.op.piece, new_aliases)
        edits += _added_configs(config, candidate) if candidate.pipeline == REDUCE else []
        edits += writable_layouts(config) if candidate.has_writable_inputs else []
    return [TextEdit(config.op.range(span), text) for span, text in edits]


def tiles_for(op: Op, root: KernelConfig, candidate: Candidate) -> Rows:
    """What one op of the dispatch gets. Under `SubgroupReduce`, only the root has a workgroup level."""
    if candidate.pipeline == REDUCE and op is not root.op:
        return [[], *candidate.tile_sizes[1:]]
    return candidate.tile_sizes


def lowering_config(tiles: Rows) -> str:
    return f"#iree_codegen.lowering_config<tile_sizes = {tiles}>"


def unconfigured_generics(config: KernelConfig) -> list[Op]:
    """The ops of the dispatch that `SubgroupReduce` wants a configuration on, and that have none."""
    ops = config.op.function.walk() if config.op.function else ()
    return [op for op in ops if op.name == "linalg.generic" and not is_configured(op.form)]


def takes_attributes(generic: Op) -> bool:
    return _BEFORE_REGION.search(generic.shape) is not None


def _added_configs(config: KernelConfig, candidate: Candidate) -> Iterator[Edit]:
    for op in unconfigured_generics(config):
        if place := _BEFORE_REGION.search(op.shape):
            text = f" attrs = {{lowering_config = {lowering_config(tiles_for(op, config, candidate))}}}"
            yield Edit(Span(*place.span(1), op), text)


def writable_layouts(config: KernelConfig) -> list[Edit]:
    """For each `hal.interface.binding.subspan` of the kernel, the edit that drops `ReadOnly` from its layout.

    IREE then marks no buffer `NonWritable`. The export, which the host goes by, stays as it is.
    """
    function = config.op.function
    return [
        Edit(Span(*layout.span(1), op), re.sub(r"ReadOnly\||, ReadOnly\b", "", layout[1]))
        for op in (function.walk() if function else ())
        if op.name == "hal.interface.binding.subspan" and (layout := _LAYOUT.search(op.shape))
    ]
