"""The kernels of a file that can be run, and which of them a request picks."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.analysis.entry_points import entry_points, entry_points_of
from spirv_mlir.ir.ops import Op, modules_called
from spirv_mlir.kernel.launch.comments import Comment, commented_request, module_comments
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import listed, shortened

_MAX_LISTED = 30


def kernels_in(module: Op) -> list[Op]:
    """The functions that are compute entry points, or that have the ABI that lowers to one."""
    declared = [entry.function for entry in entry_points(module) if entry.model in ("GLCompute", "Kernel")]
    lowered = [
        op for op in module.body if op.name == "spirv.func" and "spirv.entry_point_abi" in op.form.entries
    ]
    return [function for function in dict.fromkeys([*declared, *lowered]) if function.body]


def is_compute_kernel(function: Op) -> bool:
    """Whether it is among `kernels_in` its module, without a look at the others."""
    is_declared = any(entry.model in ("GLCompute", "Kernel") for entry in entry_points_of(function))
    is_lowered = function.name == "spirv.func" and "spirv.entry_point_abi" in function.form.entries
    return bool((is_declared or is_lowered) and function.module and function.body)


def _choices(kernels: Sequence[Op], modules: Sequence[Op]) -> str:
    rows = [
        f"\n  --module {modules.index(kernel.module)} --entry {shortened(kernel.form.symbol or '', 200)}"
        f"  (line {kernel.line + 1})"
        for kernel in kernels[:_MAX_LISTED]
    ]
    return "".join(rows) + (f"\n  and {len(kernels) - len(rows)} more" if len(kernels) > len(rows) else "")


def chosen_kernel(modules: Sequence[Op], request: Request, comments: Sequence[Comment]) -> Op:
    every = [kernel for module in modules for kernel in kernels_in(module)]
    if not every:
        models = sorted({entry.model for module in modules for entry in entry_points(module)})
        found = f"only has {listed(models, 'and')} entry points" if models else "has no `spirv.EntryPoint`"
        raise Refusal(
            f"there is no compute kernel to run: the text {found if modules else 'has no `spirv.module`'}"
        )
    picked = modules if request.module is None else modules_called(request.module, modules)
    entry = request.entry
    if entry is None and len(picked) == 1 and len(kernels_in(picked[0])) > 1:
        entry = commented_request(module_comments(picked[0], comments)).entry
    kernels = [kernel for module in picked for kernel in kernels_in(module)]
    kernels = [each for each in kernels if entry is None or each.form.symbol == entry.removeprefix("@")]
    if len(kernels) != 1:
        problem = f"there are {len(kernels)} kernels" if kernels else "there is no such kernel"
        raise Refusal(f"{problem}; pick one:{_choices(kernels or every, modules)}")
    return kernels[0]
