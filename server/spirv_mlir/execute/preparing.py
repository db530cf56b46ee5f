"""From a request to a plan whose arrays are loaded and fit the kernel, and from that to the host's memory."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import cast

import numpy as np

from spirv_mlir.analysis.bindings import Slot, slot_name
from spirv_mlir.execute.arrays import load, type_name
from spirv_mlir.ir import types as t
from spirv_mlir.ir.layout import rounded_up
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.launch.arrays import Given, Spelling
from spirv_mlir.kernel.launch.comments import commented_request, comments_in, kernel_comments
from spirv_mlir.kernel.launch.inputs import buffers_of, parameters_of, slot_called
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import Plan, resolve
from spirv_mlir.kernel.names import Variable
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.memory.host import Binding
from spirv_mlir.simulator.memory.made_up import DataMaker, data_maker, dtype_for
from spirv_mlir.simulator.memory.storage import Allocation
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.wording import listed


def _refuse_wide_numbers(array: Array, types: Iterable[t.Type], what: str) -> None:
    """NumPy's default types have 64 bits, which a kernel of narrower numbers would read as others."""
    scalars = [
        each
        for type_ in types
        for each in type_.walk()
        if not each.children or isinstance(each, t.PointerType)
    ]
    if array.dtype.name not in ("float64", "int64") or any(
        getattr(each, "width", 64) == 64 for each in scalars
    ):
        return
    if (
        alike := [each for each in scalars if isinstance(each, t.FloatType) == (array.dtype.kind == "f")]
        or scalars
    ):
        cast_to = "float32" if alike[0] is t.BF16 else dtype_for(alike[0]).name
        raise Refusal(
            f"{what} is given as `{type_name(array)}`, and the kernel has `{alike[0]}` there; "
            f"write `.astype(np.{cast_to})`, or to pass the bytes as they are, `.view(np.{cast_to})`"
        )


def _loaded(function: Op, request: Request) -> Request:
    variables = buffers_of(function)

    def arrays(given: Mapping[str, Given]) -> dict[str, Given]:
        # Only the last array for a slot counts, so the file of another need not exist.
        last = {slot_called(function, name): name for name in given}
        found = {}
        for slot, name in last.items():
            found[name] = array = _array(given[name], seed=slot[0] << 16 | slot[1])
            _refuse_wide_numbers(array, [each.type for each in variables.get(slot, ())], f"buffer {name}")
        return cast(dict[str, Given], found)

    pushed = [_array(each, 0) for each in request.push_arrays or ()]
    for array in pushed:
        _refuse_wide_numbers(
            array, [p.type for p in parameters_of(function) if p.slot is None], "a push constant"
        )
    return request._replace(
        buffers=arrays(request.buffers), expect=arrays(request.expect), push_arrays=pushed or None
    )


def _array(given: Given, seed: int) -> Array:
    return load(given, seed) if isinstance(given, Spelling) else cast(Array, given)


def prepare(document: Document, function: Op, request: Request, folder: str = "") -> Plan:
    """The kernel's module must be free of errors. The files of a comment count from `folder`."""
    comments = kernel_comments(function, comments_in(document.lines))
    plan = resolve(function, _loaded(function, request.over(commented_request(comments, folder))))
    for slot, wanted in arrays_of(plan.expect).items():
        given = arrays_of(plan.buffers).get(plan.aliases.get(slot, slot))
        if given is not None and given.nbytes != wanted.nbytes:
            raise Refusal(
                f"buffer {slot_name(slot)} is given as `{type_name(given)}` and expected as "
                f"`{type_name(wanted)}`, which differ in size"
            )
    return plan


def arrays_of(given: Mapping[Slot, Given]) -> Mapping[Slot, Array]:
    """The buffers or the expectations of a plan that `prepare` made."""
    return cast(Mapping[Slot, Array], given)


def variable_at(function: Op, slot: Slot) -> Variable:
    """A buffer that is only reached by its address counts as words."""
    declared = buffers_of(function).get(slot)
    return (
        declared[0]
        if declared
        else Variable(function, t.RuntimeArrayType(t.I32), f"buffer {slot_name(slot)}")
    )


def first_contents(plan: Plan, make_up: DataMaker | None = None) -> dict[Slot, Array]:
    """The given buffers. One that is only expected starts with made-up numbers, in the expected shape."""
    contents, make_up = dict(arrays_of(plan.buffers)), make_up or data_maker(plan.request.data)
    for slot, wanted in arrays_of(plan.expect).items():
        if (holder := plan.aliases.get(slot, slot)) not in contents:
            data = make_up(variable_at(plan.launch.function, holder), holder, 0, wanted.nbytes)
            contents[holder] = np.frombuffer(data.tobytes(), wanted.dtype).reshape(wanted.shape)
    return contents


def bindings_for(contents: Mapping[Slot, Array]) -> dict[Slot, Binding]:
    """With copies of the arrays, for one launch to change."""
    return {slot: Binding(Allocation.holding(array)) for slot, array in contents.items()}


def refuse_open_push_constants(plan: Plan) -> None:
    """A result must not rest on a guess."""
    if names := [each.name for each in plan.open.parameters if each.slot is None]:
        raise Refusal(
            f"the kernel reads the push constants {listed([f'`{name}`' for name in names[:20]], 'and')}, "
            f"which nothing gives; write `--push {','.join(f'{name}=…' for name in names[:3])}`"
        )


def with_made_up_buffers(plan: Plan, after: Mapping[Slot, Array]) -> dict[Slot, Array]:
    """Every buffer as a simulation began with it, given what it left. A made-up one has whole 16 bytes."""
    function, contents, make_up = plan.launch.function, first_contents(plan), data_maker(plan.request.data)
    for slot in after.keys() & buffers_of(function).keys() - contents.keys() - plan.aliases.keys():
        data = make_up(variable_at(function, slot), slot, 0, rounded_up(after[slot].nbytes or 1, 16))
        contents[slot] = np.frombuffer(data.tobytes(), after[slot].dtype)
    return contents
