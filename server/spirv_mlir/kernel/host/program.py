"""The host functions of a piece, and the kernel that each of their dispatches names."""

from __future__ import annotations

from spirv_mlir.analysis.exports import export_of
from spirv_mlir.ir.attributes import StringAttr
from spirv_mlir.ir.ops import Op, Piece
from spirv_mlir.ir.queries import piece_query
from spirv_mlir.kernel.launch.kernels import kernels_in
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import shortened

DISPATCHES = ("stream.cmd.dispatch", "gpu.launch_func")
_FUNCTIONS = ("util.func", "func.func")


@piece_query
def host_ops(piece: Piece) -> list[Op]:
    """The ops at the top of a piece, or of the one module that wraps it."""
    modules = [op for op in piece.root.body if op.name == "builtin.module"]
    has_functions = any(op.name in _FUNCTIONS for op in piece.root.body)
    return modules[0].body if len(modules) == 1 and not has_functions else piece.root.body


@piece_query
def host_functions(piece: Piece) -> dict[str, Op]:
    return {op.form.symbol or "": op for op in host_ops(piece) if op.name in _FUNCTIONS}


def public_functions(piece: Piece) -> list[Op]:
    """Those that a user can start."""

    def is_public(function: Op) -> bool:
        visibility = function.form.get("sym_visibility", StringAttr)
        return visibility is None or visibility.value == "public"

    return [function for function in host_functions(piece).values() if function.body and is_public(function)]


def callee_of(call: Op) -> Op:
    name = call.form.symbol_refs[0].name if call.form.symbol_refs else ""
    if (function := host_functions(call.piece).get(name)) is None:
        raise Refusal(f"there is no function `@{shortened(name)}` to call", call)
    return function


@piece_query
def _kernels_by_path(piece: Piece) -> dict[tuple[str | None, ...], Op]:
    """MLIR's conversion puts the kernels of `gpu.module @m` into a `spirv.module @__spv__m`."""
    found: dict[tuple[str | None, ...], Op] = {}
    for module in piece.modules:
        for kernel in kernels_in(module):
            if (export := export_of(kernel)) and (variant := export.parent) and variant.parent:
                found[variant.parent.form.symbol, variant.form.symbol, kernel.form.symbol] = kernel
            else:
                holder = module.parent if module.parent and module.parent.name == "gpu.module" else module
                found[(holder.form.symbol or "").removeprefix("__spv__"), kernel.form.symbol] = kernel
    return found


def may_be_dispatched(kernel: Op) -> bool:
    """Whether its piece has host functions. This is quick, and plays nothing."""
    return bool(kernel.module and host_functions(kernel.piece))


def launched_kernel(dispatch: Op) -> Op | None:
    """Of the entry points that a dispatch lists for different targets, the first that is SPIR-V."""
    kernels = _kernels_by_path(dispatch.piece)
    paths = ((each.name, *each.nested) for each in dispatch.form.symbol_refs)
    return next((kernels[path] for path in paths if path in kernels), None)
