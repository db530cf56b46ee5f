"""The kernels of a file, and the configurations that a tuner can give each."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from spirv_mlir.analysis.iree import TUNING_PARAMETER, is_configured
from spirv_mlir.analysis.iree.candidates import Candidate, candidate_edits, candidate_with
from spirv_mlir.analysis.iree.config import (
    COOPERATIVE,
    DISTRIBUTE,
    PROMOTE,
    REDUCE,
    VECTORIZE,
    KernelConfig,
    main_configs,
)
from spirv_mlir.analysis.iree.loop_space import (
    can_share_reduction,
    is_vectorized,
    reduction_space,
    tiled_space,
)
from spirv_mlir.analysis.iree.matmul_space import matmul_space
from spirv_mlir.analysis.iree.spellings import Unreadable, config_of, dispatches
from spirv_mlir.analysis.iree.workload import OTHER
from spirv_mlir.model.document import Document
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import TextEdit

_STAGE = "`iree-compile --compile-to=executable-configurations`"


class Kernel(NamedTuple):
    """The op whose configuration decides how a dispatch is tiled, and all the configurations of that."""

    config: KernelConfig
    dispatch: Sequence[KernelConfig]

    @property
    def name(self) -> str:
        return (self.config.op.function or self.config.op).form.symbol or ""

    @property
    def own(self) -> Candidate:
        """The file's own configuration, legal or not."""
        return candidate_with(self.config, self.config.sizes)

    @property
    def why_fixed(self) -> str:
        """Why it has no other configurations; empty if it may have."""
        config, rows = self.config, self.own.tile_sizes
        # A copy between views of buffers looks like a tile, but stands in no loop.
        is_copy = config.workload.kind == OTHER and config.op.parent is config.op.function
        if config.workload.tiled and not is_copy:
            return "it is tiled already, so its configuration no longer counts"
        if config.is_matmul:
            return ""
        if config.pipeline in (PROMOTE, COOPERATIVE):
            return f"`{config.pipeline}` is for matmuls, and this `{config.op.name}` is not read as one"
        if config.pipeline not in (VECTORIZE, DISTRIBUTE, REDUCE):
            return f"the pipeline `{config.pipeline}` has no sizes that can be tuned"
        if config.pipeline == REDUCE:
            is_readable = rows and config.workload.reductions
            return "" if is_readable else f"the loops of its `{config.op.name}` cannot be read"
        if can_share_reduction(config):
            return ""
        if not rows or not any(rows[0]):
            return "it has no parallel loop, and no reduction that a subgroup could share"
        if len(rows) == 1:
            return f"IREE gives `{config.op.name}` a tiling of its own, with no level for invocations"
        return ""

    def legal_space(self, most_results: int = 256) -> list[Candidate]:
        """The configurations that break no rule, in no useful order.

        IREE unrolls an invocation's share of a matmul, so that is held to `most_results` elements.
        """
        config = self.config
        if self.why_fixed:
            return []
        if config.is_matmul:
            return matmul_space(config, most_results)
        spaces = (
            reduction_space(config) if pipeline == REDUCE else tiled_space(config, pipeline)
            for pipeline in self._pipelines()
        )
        return list(chain.from_iterable(spaces))

    def _pipelines(self) -> list[str]:
        """IREE's choice, and those that may suit the op better."""
        config, rows = self.config, self.own.tile_sizes
        offers = (
            (config.pipeline, config.pipeline == REDUCE or (rows and any(rows[0]))),
            (VECTORIZE, config.workload.kind != OTHER and is_vectorized(config, VECTORIZE)),
            (REDUCE, can_share_reduction(config)),
        )
        return list(dict.fromkeys(pipeline for pipeline, is_offered in offers if is_offered))


def configured_kernels(document: Document) -> list[Kernel]:
    """In the order of the file."""
    ops = [op for piece in document.pieces for op in piece.root.walk() if is_configured(op.form)]
    kernels = []
    for dispatch in dispatches(op for op in ops if op.name != TUNING_PARAMETER):
        distributed = [config for config in dispatch if config.levels and config.levels[0].length]
        kernels += [Kernel(config, dispatch) for config in main_configs(distributed or dispatch)]
    return kernels


def why_no_kernel(document: Document) -> str:
    errors = [report for report in document.reports() if report.severity == Severity.ERROR]
    if errors:
        return f"line {errors[0].range.start.line + 1} has an error: {errors[0].message}"
    if document.modules:
        return f"its kernels are SPIR-V already; give the earlier output of {_STAGE}"
    ops = [op for piece in document.pieces for op in piece.root.walk()]
    for config in (config_of(op) for op in ops if is_configured(op.form)):
        if isinstance(config, Unreadable):
            return f"the op on line {config.op.line + 1} would be, but {config.reason}"
    if any("translation_info" in op.form.entries for op in ops):
        return "IREE gave no dispatch of this model any tile sizes"
    return f"give the output of {_STAGE} for a Vulkan target"


def with_candidates(text: str, choices: Iterable[tuple[Kernel, Candidate]]) -> str:
    """Puts configurations into the text that their kernels were read from, and changes no other dispatch."""
    edits: list[TextEdit] = []
    # The copies of an alias that several dispatches share must not take the same name.
    new_aliases: set[str] = set()
    for kernel, candidate in choices:
        if candidate != kernel.own:
            edits += candidate_edits(kernel.config, kernel.dispatch, candidate, new_aliases)
    return apply_edits(text, edits)
