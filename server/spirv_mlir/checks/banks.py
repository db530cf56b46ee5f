"""Bank conflicts of workgroup memory."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from spirv_mlir.checks.registry import check
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.banks.kinds import PLAIN_ACCESSES, is_workgroup_access
from spirv_mlir.text.diagnostics import Diagnostic, Fix, Severity

_REPORTED_WAYS = 4


@check(
    "bank-conflict",
    "group",
    ops=PLAIN_ACCESSES,
    when=is_workgroup_access,
    severity=Severity.INFO,
    second_tier=True,
)
def bank_conflict(function: Op, ops: list[Op]) -> Iterator[Diagnostic]:
    """Finds a load or store of workgroup memory in which one bank must serve four or more words.

    A bank serves one word at a time, so such an access takes that many turns. The figure comes from a
    model of the hardware; the `banks` and `lanes` settings adjust it, and `spirv-mlir banks` draws it.
    The fix pads the variable's rows, where that makes no other access worse and the memory still fits.

    Bad:  `tile[lane][k]` in `!spirv.array<32 x !spirv.array<32 x f32>>`
    Good: `tile[lane][k]` in `!spirv.array<32 x !spirv.array<33 x f32>>`
    """
    # Imported here, so that a file without workgroup memory starts faster.
    from spirv_mlir.kernel.banks.accesses import Access, access_of, advice

    for op in ops:
        access = access_of(op)
        if isinstance(access, Access) and access.pattern.ways >= _REPORTED_WAYS:
            message = (
                f"{access.pattern.ways}-way bank conflict in `{access.buffer}`, in a model of "
                f"{access.pattern.banks} banks and {access.subgroup_size} lanes; {advice(access)}"
            )
            yield Diagnostic(op.at(op.form.uses[0].span), message, fixes=partial(_fixes, op))


def _fixes(op: Op) -> Iterator[Fix]:
    from spirv_mlir.checks.bank_padding import padding_fixes
    from spirv_mlir.kernel.banks.accesses import Access, access_of

    if isinstance(access := access_of(op), Access):
        yield from padding_fixes(op, access)
