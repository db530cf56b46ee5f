"""The memory model: when two accesses by different invocations are ordered, and what is missing if not.

`semantics` says what one op releases, acquires and accesses. `history` follows an access through the barriers
and atomics that ran after it, which decides each pair. `gaps` finds what a racing pair lacks, and `advice`
words and mends that. `model` has the shortcuts that spare a kernel with plain barriers all of this.

A machine takes `memory_model_of` its kernel and adds each barrier and atomic to a `History`. It drops the
accesses that a barrier `settles`, if they and the later ones are plain. Two others that conflict are a race
unless `History.orders` them, and `gap_between` gives the race's `gap`.
"""

from __future__ import annotations

from typing import NamedTuple

from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.queries import form_query

# How far a scope reaches. All beyond the workgroup counts as that.
INVOCATION, SUBGROUP, WORKGROUP = range(3)
# The word by which semantics name each storage class.
SEMANTICS = {
    "Workgroup": "WorkgroupMemory",
    "StorageBuffer": "UniformMemory",
    "Uniform": "UniformMemory",
    "CrossWorkgroup": "CrossWorkgroupMemory",
}


class Barrier(NamedTuple):
    """The reach of its two scopes. One that an op lacks reaches no other invocation."""

    execution: int
    memory: int
    semantics: tuple[str, ...]

    def reach_in(self, storage: str) -> int:
        return self.memory if SEMANTICS[storage] in self.semantics else INVOCATION


def reach_of(scope: str) -> int:
    return {"Invocation": INVOCATION, "Subgroup": SUBGROUP}.get(scope, WORKGROUP)


@form_query
def barrier_of(form: Form) -> Barrier:
    scopes = (form.get(name, EnumAttr) for name in ("execution_scope", "memory_scope"))
    execution, memory = (reach_of(scope.name) if scope else INVOCATION for scope in scopes)
    written = (form.get(name, EnumAttr) for name in ("memory_semantics", "semantics", "equal_semantics"))
    return Barrier(execution, memory, tuple(name for each in written if each for name in each.names))
