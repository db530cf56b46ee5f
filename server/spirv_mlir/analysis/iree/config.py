"""One kernel configuration, whichever way it was spelled. Every span in it is anchored."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from spirv_mlir.analysis.iree.workload import CONTRACTION, CONVOLUTION, OTHER, Workload
from spirv_mlir.analysis.target import Target
from spirv_mlir.ir.ops import Op
from spirv_mlir.text.statement import Span

PROMOTE, COOPERATIVE, VECTORIZE = "MatmulPromoteVectorize", "CooperativeMatrixVectorize", "BaseVectorize"
DISTRIBUTE, REDUCE = "BaseDistribute", "SubgroupReduce"
# IREE's SPIR-V pipelines, and what each one's levels of tile sizes mean.
LEVEL_NAMES = {
    PROMOTE: ("workgroup",),
    COOPERATIVE: ("workgroup", "subgroup", "reduction", "native"),
    VECTORIZE: ("workgroup", "thread", "reduction", "window"),
    DISTRIBUTE: ("workgroup", "thread", "reduction"),
    REDUCE: ("workgroup", "reduction"),
    "WinogradVectorize": ("workgroup", "thread"),
    "BaseLowering": ("workgroup",),
}
_RULED_WORKLOAD = {PROMOTE: CONTRACTION, COOPERATIVE: CONTRACTION, VECTORIZE: CONVOLUTION}

# A number that can be tuned: a level and an index in it. The rows below zero are not tile sizes.
Slot = tuple[int, int]
Sizes = Mapping[Slot, int]
WORKGROUP_SIZE, SOFTWARE_PIPELINE = -1, -2
X, Y, Z = AXES = ((WORKGROUP_SIZE, 0), (WORKGROUP_SIZE, 1), (WORKGROUP_SIZE, 2))
DEPTH, STORE_STAGE = (SOFTWARE_PIPELINE, 0), (SOFTWARE_PIPELINE, 1)
PIPELINING = {DEPTH: "pipeline_depth", STORE_STAGE: "store_stage"}


class Row(NamedTuple):
    """A bracketed list of numbers."""

    span: Span
    length: int


class Insertion(NamedTuple):
    """The place for an entry that is missing, and the text that a fix must write around it."""

    span: Span
    before: str = ""
    after: str = ""
    number_suffix: str = ""


class Launch(NamedTuple):
    """What `translation_info` and its neighbours say. The ops of one dispatch share it."""

    # The op that it is written on: the configured op, its function, or the export.
    holder: Op
    span: Span
    # The pipeline's name, without the prefix `SPIRV` of the older spellings.
    pipeline: str
    pipeline_span: Span
    sizes: Sizes
    spans: Mapping[Slot, Span]
    workgroup: Row | None
    workgroup_insertion: Insertion
    subgroup_size: int | None
    subgroup_span: Span | None
    # The pipelining keys that this spelling needs and lacks, and where they would go.
    missing: Sequence[Slot]
    missing_insertion: Insertion
    # That spelling keeps the workgroup size outside `translation_info`.
    is_2023_spelling: bool
    # The pipeline is written as a `#iree_gpu.spirv_pipeline`, so what today's IREE does with it applies.
    is_today_s_spelling: bool
    # The pipeline's name claims to be one for SPIR-V.
    is_for_spirv: bool


class KernelConfig(NamedTuple):
    """An op's tile sizes, with what it computes, how it is launched, and on which GPU."""

    op: Op
    workload: Workload
    launch: Launch
    target: Target | None
    # The tile sizes, with the launch's numbers.
    sizes: Sizes
    spans: Mapping[Slot, Span]
    tiles_span: Span
    levels: Sequence[Row]
    # Why IREE's verifier passes over this op; empty if it does not.
    why_unverified: str
    # Why it is not certain that today's IREE compiles it as it is read here; empty if it is.
    why_uncompiled: str

    @property
    def pipeline(self) -> str:
        return self.launch.pipeline

    @property
    def has_rules(self) -> bool:
        return _RULED_WORKLOAD.get(self.pipeline) == self.workload.kind

    @property
    def is_matmul(self) -> bool:
        return self.has_rules and self.workload.kind == CONTRACTION

    @property
    def subgroup_size(self) -> int | None:
        return self.launch.subgroup_size or (self.target.subgroup_size if self.target else None)

    def under(self, pipeline: str) -> KernelConfig:
        """The same numbers for another pipeline."""
        return self._replace(launch=self.launch._replace(pipeline=pipeline))

    def tile(self, role: str) -> Slot:
        """The slot of the tile that has to divide a dimension."""
        return (2 if role == "K" and self.pipeline == COOPERATIVE else 0), self.workload.roles[role]

    def needed_lengths(self) -> tuple[int, ...]:
        """For each level of tile sizes that the pipeline reads, how many numbers it must have."""
        if self.pipeline == VECTORIZE:
            outputs = len(self.workload.parallel)
            return outputs, outputs, outputs + 2, outputs
        m, n, k = (self.workload.roles[role] + 1 for role in "MNK")
        return (max(m, n, k),) if self.pipeline == PROMOTE else (max(m, n), max(m, n), k, max(m, n, k))

    def level_name(self, level: int) -> str:
        names = LEVEL_NAMES.get(self.pipeline, ())
        return names[level] if level < len(names) else f"level {level + 1}"

    def name_of(self, slot: Slot) -> str:
        level, index = slot
        if level >= 0:
            return f"{self.level_name(level)} tile {self.workload.loop_name(index)}"
        return PIPELINING.get(slot) or f"workgroup size {'xyz'[index] if index < 3 else index + 1}"


def main_configs(dispatch: Sequence[KernelConfig]) -> list[KernelConfig]:
    """The configurations that the pipeline has rules for; with none, that of the dispatch's root op."""
    root = max(dispatch, key=lambda config: (config.workload.kind != OTHER, len(config.workload.extents)))
    return [config for config in dispatch if config.has_rules] or [root]
