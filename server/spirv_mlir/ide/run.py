"""The lens and the code action that run a kernel. What a run shows is in `run_results.py`."""

from __future__ import annotations

from collections.abc import Iterator

from spirv_mlir.analysis.entry_points import named_function
from spirv_mlir.ide.command_names import RUN
from spirv_mlir.ide.logs.long_logs import sections_at_hand
from spirv_mlir.ide.modules import module_at
from spirv_mlir.ide.results import Lens
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.kernels import kernels_in
from spirv_mlir.model.document import Document
from spirv_mlir.text.positions import Position, Range


def _lens(kernel: Op, title: str) -> Lens:
    return Lens(kernel.range(kernel.form.name_span), title, RUN)


def kernel_at(document: Document, position: Position) -> Op | None:
    """The kernel that the position is in or names, or else the only one of its module or piece."""
    module = module_at(document, position)
    modules = [module] if module else document.section_at(position).piece.modules
    kernels = [kernel for each in modules for kernel in kernels_in(each)]
    around = [op for op in (module.body if module else ()) if op.line <= position.line <= op.end.line]
    meant = [each for op in around for each in (op, named_function(op)) if each in kernels]
    return meant[0] if meant else kernels[0] if len(kernels) == 1 else None


def lenses(document: Document, where: Range) -> Iterator[Lens]:
    for section in sections_at_hand(document, where):
        for module in section.piece.modules:
            yield from (_lens(kernel, "Run") for kernel in kernels_in(module))


def commands_at(document: Document, position: Position) -> Iterator[Lens]:
    if module_at(document, position) and (kernel := kernel_at(document, position)):
        yield _lens(kernel, "Run this kernel")
