"""Chooses each op's step, once for each form. An op that no address or branch can depend on has none."""

from __future__ import annotations

from spirv_mlir.ir.constants import constant_of
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.queries import form_query
from spirv_mlir.ir.types import FloatType, PointerType, part_count, scalar_of
from spirv_mlir.kernel.walk import accesses, pointers, synchronization
from spirv_mlir.kernel.walk.arithmetic import Step, pure_step, state_of, undefined
from spirv_mlir.kernel.walk.composites import composite_step
from spirv_mlir.kernel.walk.indices import index_step
from spirv_mlir.kernel.walk.values import OPAQUE, UNIFORM, Data
from spirv_mlir.kernel.walk.workgroup import Stop, Workgroup
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.ops import spirv_ops

_COMPOSITES = spirv_ops("CompositeExtract CompositeInsert CompositeConstruct VectorShuffle")


def _undef(workgroup: Workgroup, op: Op) -> None:
    """A composite that is only filled in or shuffled is left alone: that is how compilers build vectors."""
    result, state = op.results[0], OPAQUE
    if part_count(result.type) is None or any(user.name not in _COMPOSITES for user in result.uses):
        state = Data(
            None, None, False, (undefined(workgroup, op, workgroup.active, "undef", lambda lane: ()),)
        )
    workgroup.values[result] = state


# Each step with the least operands and the results that it counts on.
_STEPS: dict[str, tuple[Step, int, int | None]] = {
    "spirv.mlir.addressof": (pointers.address_of, 0, 1),
    "spirv.Undef": (_undef, 0, 1),
    "spirv.Variable": (pointers.variable, 0, 1),
    "spirv.Load": (accesses.load, 1, 1),
    **dict.fromkeys(spirv_ops("Store CopyMemory"), (accesses.store, 2, 0)),
    **dict.fromkeys(ops_that(Effect.INDEXES_POINTER), (pointers.access_chain, 1, 1)),
    **dict.fromkeys(ops_that(Effect.ATOMIC), (accesses.atomic, 1, None)),
    **dict.fromkeys(ops_that(Effect.MOVES_MATRIX), (accesses.move_matrix, 2, None)),
    "spirv.ControlBarrier": (synchronization.control_barrier, 0, 0),
    "spirv.MemoryBarrier": (synchronization.memory_barrier, 0, 0),
    "spirv.KHR.CooperativeMatrixMulAdd": (synchronization.multiply_matrices, 3, 1),
    "spirv.GroupNonUniformElect": (synchronization.elect, 0, 1),
}


def _stop(workgroup: Workgroup, op: Op) -> None:
    raise Stop


def _spec_constant(workgroup: Workgroup, op: Op) -> None:
    result = op.results[0]
    workgroup.search.assume_defaults()
    workgroup.values[result] = state_of(constant_of(result, defaults=True), result.type)


def _constant(form: Form) -> Step:
    state = state_of(form.attr("value"), form.result_types[0])

    def step(workgroup: Workgroup, op: Op) -> None:
        workgroup.values[op.results[0]] = state

    return step


def _uniform(workgroup: Workgroup, op: Op) -> None:
    workgroup.values[op.results[0]] = UNIFORM if op.form.wrapped else OPAQUE


def _wrapped_in_region(workgroup: Workgroup, op: Op) -> None:
    """A `spirv.SpecConstantOperation` in generic form."""
    inner = op.body[0] if op.body else None
    if inner and inner.results and not inner.regions and (step := step_for(inner.form, True)):
        step(workgroup, inner)
        workgroup.values[op.results[0]] = workgroup.values.get(inner.results[0], UNIFORM)


@form_query
def step_for(form: Form, follows_data: bool) -> Step | None:
    """For an op that is no branch, construct or call. A value that no step sets counts as unknown."""
    name, spec, results = form.name, form.spec, form.result_types
    if spec is None or len(form.uses) != len(form.operand_types):
        return _stop
    if name == "spirv.AccessChain" and len(form.uses) == 3 and len(results) == 1:
        return pointers.flat_access_chain
    if name in _STEPS:
        step, operand_count, result_count = _STEPS[name]
        return step if len(form.uses) >= operand_count and result_count in (None, len(results)) else _stop
    if "Barrier" in name or name in ops_that(Effect.ENDS_BLOCK):
        return _stop
    if any(isinstance(type_, PointerType) for type_ in form.operand_types) and name != "spirv.Select":
        is_cast = name in ops_that(Effect.REINTERPRETS) and len(results) == 1
        return pointers.cast_pointer if is_cast else pointers.unknown_op
    if len(results) != 1 or "Image" in name:
        return pointers.unknown_op
    is_needed = follows_data or not isinstance(scalar_of(results[0]), FloatType)
    if name in ops_that(Effect.CROSSES_LANES):
        # A shuffle may read an inactive lane, whatever it moves.
        return synchronization.cross_lanes if is_needed or len(form.uses) > 1 else None
    if not is_needed:
        return None
    if name == "spirv.Constant":
        return _constant(form)
    if name == "spirv.mlir.referenceof":
        return _spec_constant
    if form.wrapped:
        return (
            pure_step(form.wrapped) if form.wrapped.operand_types and form.wrapped.result_types else _uniform
        )
    if name == "spirv.SpecConstantOperation":
        return _wrapped_in_region
    if not form.uses or "Pure" not in spec.traits:
        return None
    if name in ("spirv.IAdd", "spirv.IMul") and len(form.uses) == 2 and getattr(results[0], "width", 0) >= 32:
        return index_step(name == "spirv.IAdd", pure_step(form))
    return composite_step(form) if name in _COMPOSITES else pure_step(form)
