"""Writes a configuration as an IREE tuning spec, which applies it as a model is compiled from source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from spirv_mlir.analysis.iree.candidates import (
    Candidate,
    lowering_config,
    tiles_for,
    unconfigured_generics,
    writable_layouts,
)
from spirv_mlir.analysis.iree.config import REDUCE
from spirv_mlir.analysis.iree.space import Kernel
from spirv_mlir.analysis.iree.workload import CONTRACTION, OTHER
from spirv_mlir.ir.attributes import StringAttr
from spirv_mlir.ir.loose_attributes import items

_OP, _PARAMETER = "!transform.any_op", "!transform.any_param"
_LAYOUT = "#hal.pipeline.layout"
_HEAD = "// Give this to iree-compile as --iree-codegen-transform-dialect-library=FILE.\n"
_BY_NAME = """\
module @tuned attributes {{transform.with_named_sequence}} {{
  transform.named_sequence @__kernel_config(%root: {op} {{transform.readonly}}) {{
{body}    transform.yield
  }}
}}
"""
_BY_OPERANDS = """\
module @tuned attributes {{
    transform.with_named_sequence, iree_codegen.tuning_spec_with_default_entrypoint}} {{
  transform.named_sequence @apply(
      %op: {op} {{transform.readonly}}, %config: {parameter} {{transform.readonly}}) {{
    transform.annotate %op "compilation_info" = %config : {op}, {parameter}
    transform.yield
  }}

  transform.named_sequence @match(%op: {op} {{transform.readonly}}) -> ({op}, {parameter}) {{
    {matcher}
    %config = transform.param.constant #iree_codegen.compilation_info<
      lowering_config = {tiles},
      translation_info = {launch}
    > -> {parameter}
    transform.yield %op, %config : {op}, {parameter}
  }}

  transform.named_sequence @__kernel_config(%variant: {op} {{transform.consumed}}) -> {op}
      attributes {{iree_codegen.tuning_spec_entrypoint}} {{
    %done = transform.foreach_match in %variant @match -> @apply : ({op}) -> {op}
    transform.yield %done : {op}
  }}
}}
"""


def kernel_spec(kernel: Kernel, candidate: Candidate) -> str:
    """A matmul or a convolution is known by its operands, and so in any model. Other kernels go by name."""
    config = kernel.config
    needs_others = len(kernel.dispatch) > 1 or candidate.has_writable_inputs or candidate.pipeline == REDUCE
    is_one_op = config.is_matmul or not needs_others
    if config.workload.kind == OTHER or not is_one_op:
        return model_spec([(kernel, candidate)])
    return _HEAD + _by_operands(kernel, candidate)


def model_spec(winners: Sequence[tuple[Kernel, Candidate]]) -> str:
    """Dispatches with the same operands may have different winners, so each is known by its name."""
    lines = [line for index, winner in enumerate(winners) for line in _by_name(index, *winner)]
    return _HEAD + _BY_NAME.format(op=_OP, body="".join(f"    {line}\n" for line in lines))


def _by_name(index: int, kernel: Kernel, candidate: Candidate) -> Iterator[str]:
    def annotation(handle: str, key: str, value: str) -> Iterator[str]:
        yield f"  %{handle}_{key} = transform.param.constant {value} -> {_PARAMETER}"
        yield f'  transform.annotate %{handle} "{key}" = %{handle}_{key} : {_OP}, {_PARAMETER}'

    function = kernel.config.op.function or kernel.config.op
    match, types = "transform.structured.match", f"({_OP}) -> {_OP}"
    named = f"attributes {{sym_name = {StringAttr(kernel.name)}}}"
    yield f'%kernel{index} = {match} ops{{["func.func"]}} {named} in %root : {types}'
    yield f"transform.foreach %kernel{index} : {_OP} {{"
    yield f"^bb0(%function: {_OP}):"
    yield from annotation("function", "translation_info", _translation_info(kernel, candidate))
    # IREE drops a fill's configuration as it fuses the fill.
    configured = [
        each.op for each in kernel.dispatch if each is kernel.config or each.op.name != "linalg.fill"
    ]
    configured += unconfigured_generics(kernel.config) if candidate.pipeline == REDUCE else []
    for number, name in enumerate(dict.fromkeys(op.name for op in configured)):
        ops = [op for op in function.walk() if op.name == name]
        handles = [f"op{number}_{place}" for place in range(len(ops))]
        yield f'  %all{number} = {match} ops{{["{name}"]}} in %function : {types}'
        results = f"({', '.join([_OP] * len(ops))})"
        yield f"  %{', %'.join(handles)} = transform.split_handle %all{number} : ({_OP}) -> {results}"
        for handle, op in zip(handles, ops):
            if op in configured:
                tiles = lowering_config(tiles_for(op, kernel.config, candidate))
                yield from annotation(handle, "lowering_config", tiles)
    if candidate.has_writable_inputs:
        yield f'  %bindings = {match} ops{{["hal.interface.binding.subspan"]}} in %function : {types}'
        layout = writable_layouts(kernel.config)[0].text.removeprefix(_LAYOUT)
        yield from annotation("bindings", "layout", _LAYOUT + layout)
    yield "}"


def _by_operands(kernel: Kernel, candidate: Candidate) -> str:
    """It matches every op that computes the same on operands of the same types."""
    config = kernel.config
    form = config.op.form
    if config.workload.kind == CONTRACTION:
        # IREE turns a named matmul into a generic op at some point, and this matches either.
        lhs, rhs, result = config.workload.elements
        maps = ", ".join(map(str, items(form.attr("indexing_maps"))))
        matcher = [
            f"%b, %m, %n, %k = transform.iree.match.contraction %op, lhs_type = {lhs}, rhs_type = {rhs}, "
            f"output_type = {result}{f', indexing_maps = [{maps}]' if maps else ''}"
            f" : {_OP} -> !transform.param<i64>"
        ]
    else:
        matcher = [f'transform.match.operation_name %op ["{config.op.name}"] : {_OP}']
    for index, type_ in enumerate(form.operand_types):
        matcher += [
            f"%operand{index} = transform.get_operand %op[{index}] : ({_OP}) -> !transform.any_value",
            f"transform.iree.match.cast_compatible_type %operand{index} = {type_} : !transform.any_value",
        ]
    return _BY_OPERANDS.format(
        op=_OP,
        parameter=_PARAMETER,
        matcher="\n    ".join(matcher),
        tiles=lowering_config(candidate.tile_sizes),
        launch=_translation_info(kernel, candidate),
    )


def _translation_info(kernel: Kernel, candidate: Candidate) -> str:
    text = f"pipeline = #iree_gpu.spirv_pipeline<{candidate.pipeline}>"
    text += f" workgroup_size = {candidate.workgroup_size}"
    if lanes := kernel.config.launch.subgroup_size:
        text += f" subgroup_size = {lanes}"
    if candidate.pipeline_depth is not None:
        text += f", {{pipeline_depth = {candidate.pipeline_depth}, store_stage = {candidate.store_stage}}}"
    return f"#iree_codegen.translation_info<{text}>"
