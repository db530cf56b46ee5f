"""The steps of ops that put composites together and take them apart."""

from __future__ import annotations

from collections.abc import Sequence

from spirv_mlir.ir.attributes import ArrayAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.ops import Op
from spirv_mlir.ir.types import (
    Type,
    VectorType,
    part_count,
    part_type,
)
from spirv_mlir.kernel.walk.arithmetic import MAX_PARTS, Step, pure
from spirv_mlir.kernel.walk.values import (
    OPAQUE,
    State,
    part_of,
)
from spirv_mlir.kernel.walk.workgroup import Workgroup


def _inserted(whole: State, type_: Type | None, indices: Sequence[int], part: State) -> State:
    if not indices:
        return part
    count = part_count(type_) if type_ else None
    if type_ is None or count is None or not 0 <= indices[0] < count <= MAX_PARTS:
        return OPAQUE
    parts = [part_of(whole, n) for n in range(count)]
    parts[indices[0]] = _inserted(parts[indices[0]], part_type(type_, indices[0]), indices[1:], part)
    return parts


def composite_step(form: Form) -> Step:
    """The step of an op that puts a composite together, or takes one apart."""
    name, type_ = form.name.removeprefix("spirv."), form.result_types[0]
    listed = form.get("components" if name == "VectorShuffle" else "indices", ArrayAttr)
    indices = (listed and listed.integers()) or []
    flattens = isinstance(type_, VectorType)
    counts = [min(part_count(each) or 0, 16) if flattens else 0 for each in form.operand_types]

    def extract(workgroup: Workgroup, op: Op) -> None:
        state = workgroup.values.get(op.operands[0], OPAQUE)
        for index in indices:
            state = part_of(state, index)
        workgroup.values[op.results[0]] = state

    def build(workgroup: Workgroup, op: Op) -> None:
        states = [workgroup.values.get(value, OPAQUE) for value in op.operands]
        result: State
        if name == "CompositeInsert":
            result = _inserted(states[-1], type_, indices, states[0])
        elif part_count(type_) is None:
            result = pure(workgroup, op, states)
        else:
            result = states
            if any(counts):
                result = [
                    part_of(state, n) if count else state
                    for state, count in zip(states, counts)
                    for n in range(count or 1)
                ]
            if name == "VectorShuffle":
                result = [part_of(result, index) for index in indices]
        workgroup.values[op.results[0]] = result

    return extract if name == "CompositeExtract" else build
