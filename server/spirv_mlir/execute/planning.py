"""From a document and a request to a dispatch: picks the kernel, and fills in what was not asked."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from spirv_mlir.analysis.bindings import is_kernel, slot_name, slot_of, slots_of
from spirv_mlir.analysis.calls import declarations
from spirv_mlir.analysis.entry_points import entry_points, workgroup_size
from spirv_mlir.analysis.exports import export_of, workgroup_count
from spirv_mlir.analysis.launch import kernel_comments, kernels_in, module_comments, required_subgroup_size
from spirv_mlir.analysis.requirements.needs import enum_name
from spirv_mlir.analysis.target import target_inside
from spirv_mlir.execute.arrays import number
from spirv_mlir.execute.request import Request, commented_request
from spirv_mlir.ir.attributes import float_bits, type_of
from spirv_mlir.ir.constants import integer_of
from spirv_mlir.ir.ops import Op, modules_called
from spirv_mlir.ir.types import FloatType, IntegerType
from spirv_mlir.model.document import Document
from spirv_mlir.simulator.dispatch import Dispatch, Refusal, Slot
from spirv_mlir.text.wording import listed, shortened

_DEFAULT_SUBGROUP_SIZE, _MAX_SUBGROUP_SIZE = 32, 128
_MAX_LISTED = 30


class Plan(NamedTuple):
    """`request` has the comments' defaults under it, and `notes` say what was assumed."""

    dispatch: Dispatch
    request: Request
    notes: list[str]


def _choices(kernels: Sequence[Op], modules: Sequence[Op]) -> str:
    rows = [
        f"\n  --module {modules.index(kernel.module)} --entry {shortened(kernel.form.symbol or '', 200)}"
        f"  (line {kernel.line + 1})"
        for kernel in kernels[:_MAX_LISTED]
    ]
    return "".join(rows) + (f"\n  and {len(kernels) - len(rows)} more" if len(kernels) > len(rows) else "")


def chosen_kernel(document: Document, request: Request, folder: str = "") -> Op:
    modules, wanted = document.modules, request.module
    every = [kernel for module in modules for kernel in kernels_in(module)]
    if not every:
        models = sorted({entry.model for module in modules for entry in entry_points(module)})
        found = f"only has {listed(models, 'and')} entry points" if models else "has no `spirv.EntryPoint`"
        raise Refusal(
            f"there is no compute kernel to run: the text {found if modules else 'has no `spirv.module`'}"
        )
    picked = modules if wanted is None else modules_called(wanted, modules)
    entry = request.entry
    if entry is None and len(picked) == 1 and len(kernels_in(picked[0])) > 1:
        entry = commented_request(module_comments(picked[0], document.lines), folder).entry
    kernels = [kernel for module in picked for kernel in kernels_in(module)]
    kernels = [each for each in kernels if entry is None or each.form.symbol == entry.removeprefix("@")]
    if len(kernels) != 1:
        problem = f"there are {len(kernels)} kernels" if kernels else "there is no such kernel"
        raise Refusal(f"{problem}; pick one:{_choices(kernels or every, modules)}")
    return kernels[0]


def _specialization(module: Op, given: Mapping[str, str]) -> dict[int, bytes]:
    constants = {
        spec_id: op
        for op in declarations(module).get("spirv.SpecConstant", ())
        if (spec_id := integer_of(op.form.attr("spec_id"))) is not None
    }
    values = {}
    for name, text in given.items():
        ids = [n for n, op in constants.items() if name.removeprefix("@") in (str(n), op.form.symbol)]
        if not ids:
            known = listed([f"{n} (`@{op.form.symbol}`)" for n, op in constants.items()][:_MAX_LISTED], "and")
            raise Refusal(
                f"there is no specialization constant `{shortened(name)}`; the module has {known or 'none'}"
            )
        constant = constants[ids[0]]
        type_ = type_of(constant.form.attr("default_value"))
        assert isinstance(type_, (IntegerType, FloatType))
        try:
            if isinstance(type_, FloatType):
                bits = float_bits(float(text), type_)
            else:
                bits = int(number(text, np.dtype(bool if type_.width == 1 else f"i{type_.width // 8}")))
        except (ValueError, TypeError):
            raise Refusal(
                f"`@{constant.form.symbol}` takes an `{type_}`, not `{shortened(text)}`", constant
            ) from None
        values[ids[0]] = bits.to_bytes(type_.width // 8 or 4, "little")
    return values


def check_slots(function: Op, slots: Sequence[Slot]) -> None:
    """With physical addressing a kernel may reach any buffer, by its address."""
    module = function.module
    assert module is not None
    variables = declarations(module).get("spirv.GlobalVariable", ())
    known = {*slots_of(function), *filter(None, map(slot_of, variables))}
    if enum_name(module, "addressing_model") != "PhysicalStorageBuffer64":
        for slot in slots:
            if slot not in known:
                noun = "argument" if is_kernel(module) else "binding"
                names = listed(map(slot_name, sorted(known)[:_MAX_LISTED]), "and") or "none"
                raise Refusal(f"the kernel has no {noun} {slot_name(slot)}; it has {names}")


def plan(document: Document, function: Op, request: Request, folder: str = "") -> Plan:
    """The kernel's module must be free of errors. A comment's files count from `folder`."""
    module, notes = function.module, []
    assert module is not None
    comments = [*module_comments(module, document.lines), *kernel_comments(function, document.lines)]
    request = request.over(commented_request(comments, folder))
    check_slots(function, [*request.buffers, *request.expect])
    spec = _specialization(module, request.spec)
    size = workgroup_size(function, {n: int.from_bytes(bits, "little") for n, bits in spec.items()})
    if size and request.workgroup_size not in (None, size):
        raise Refusal(f"the kernel fixes its workgroup size at {','.join(map(str, size))}", function)
    if not size and not request.workgroup_size:
        notes.append("the kernel has no workgroup size, so it is 1; set it with --workgroup-size")
    groups = request.groups or workgroup_count(function)
    if not groups and export_of(function):
        notes.append("the export's count of workgroups is not constant, so one runs; set it with --groups")
    required, target = request.subgroup_size or required_subgroup_size(function), target_inside(function)
    lanes = required or (target and target.subgroup_size) or _DEFAULT_SUBGROUP_SIZE
    if lanes > _MAX_SUBGROUP_SIZE or lanes & lanes - 1:
        raise Refusal(f"the subgroup size is {lanes}, and must be a power of two up to {_MAX_SUBGROUP_SIZE}")
    (x, y, z), (width, height, depth) = groups or (1, 1, 1), size or request.workgroup_size or (1, 1, 1)
    dispatch = Dispatch(
        module,
        function,
        (x, y, z),
        (width, height, depth),
        lanes,
        bool(required),
        request.buffers,
        request.push or b"",
        spec,
    )
    return Plan(dispatch, request, notes)
