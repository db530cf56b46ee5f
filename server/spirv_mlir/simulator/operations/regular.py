"""Runs an op in the regular spelling, such as `"spirv.GLSL.Refract"`, as its instruction's op.

The other modules register each instruction under the name that the dialect has for it, or would have.
"""

from __future__ import annotations

from copy import copy

from spirv_mlir.ir.attributes import Entry, EnumAttr
from spirv_mlir.ir.constants import constant_integer
from spirv_mlir.kernel.program.spellings import regular_name
from spirv_mlir.simulator.registry import OPERATIONS, Builder, Compute, Site
from spirv_mlir.simulator.values import Unsupported
from spirv_mlir.spec.enums import enum

# Khronos's names of attributes, and the dialect's.
_RENAMED = {
    "operation": "group_operation",
    "indexes": "indices",
    "cooperative_matrix_operands": "matrix_operands",
    "of_type": "cooperative_matrix_type",
}


def _respelt(name: str, build: Builder) -> Builder:
    def build_regular(site: Site) -> Compute:
        form = copy(site.form)
        form.name, form.entries = name, {_RENAMED.get(key, key): entry for key, entry in form.entries.items()}
        if not form.spec or any(field.name in form.entries for field in form.spec.operands):
            raise Unsupported("with an operand that is not a value")
        if "execution" not in form.groups:
            return build(site._replace(form=form))
        # The scope is the first operand here, and an attribute in the dialect.
        scope = constant_integer(site.op.operands[0])
        if scope is None or not (names := enum("Scope").names_of(scope)):
            raise Unsupported("at a scope that is not a plain constant")
        form.entries["execution_scope"] = Entry("execution_scope", EnumAttr("Scope", names, scope))
        form.operand_types = form.operand_types[1:]
        compute = build(site._replace(form=form))
        return lambda lanes, scope, *operands: compute(lanes, *operands)

    return build_regular


def register_regular_spellings() -> None:
    OPERATIONS.update({regular_name(name): _respelt(name, build) for name, build in OPERATIONS.items()})
