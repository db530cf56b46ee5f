"""Kernels and their inputs for the differential test: many cases to a kernel, and cooperative matrices."""

import re

import numpy as np

from spirv_mlir.simulator.values import Held, per_invocation
from tests.execute.differential_cases import numbers_for
from tests.execute.differential_evaluation import (
    ARGUMENTS,
    count_of,
    evaluate,
    numpy_type,
    scalar_of,
    shaped,
    width_of,
)

GROUPS, WORKGROUP = 2, 128
INVOCATIONS = GROUPS * WORKGROUP
# Every operand and result has a slot of four words for each invocation.
_WORDS = "vector<4xi32>"
_SLOTS = f"!spirv.ptr<!spirv.struct<(!spirv.rtarray<!spirv.array<{INVOCATIONS} x {_WORDS}, stride=16>, stride={INVOCATIONS * 16}> [0])>, StorageBuffer>"
_CAPABILITY_OF = {"i8": "Int8", "i16": "Int16", "i64": "Int64", "f16": "Float16", "f64": "Float64"}
_EXTENSION_OF = {
    "DotProduct": "SPV_KHR_integer_dot_product",
    "SubgroupBallotKHR": "SPV_KHR_shader_ballot",
    "SubgroupVoteKHR": "SPV_KHR_subgroup_vote",
    "GroupNonUniformRotateKHR": "SPV_KHR_subgroup_rotate",
    "CooperativeMatrixKHR": "SPV_KHR_cooperative_matrix",
}


def _header(text, needs, model="GLSL450"):
    widths = [name for scalar, name in _CAPABILITY_OF.items() if re.search(rf"{scalar}\b", text)]
    extensions = ", ".join(_EXTENSION_OF[need] for need in needs if need in _EXTENSION_OF)
    return f"spirv.module Logical {model} requires #spirv.vce<v1.5, [{', '.join(['Shader', *widths, *needs])}], [{extensions}]>"


def _steps(type_):
    """The types that a value passes through from a slot's words, each with the ops there and back."""
    count, width = count_of(type_), width_of(type_)
    steps = [(shaped("i32", count * (2 if width == 64 else 1)), None, None)]
    if width in (8, 16):
        steps.append((shaped(f"i{width}", count), "UConvert", "UConvert"))
    if width > 1 and steps[-1][0] != type_:
        steps.append((type_, "Bitcast", "Bitcast"))
    return steps


def _cell(name, buffer, slot):
    yield f"{name}_slot = spirv.Constant {slot} : i32"
    yield f"{name}_cell = spirv.AccessChain {buffer}[%zero, {name}_slot, %id] : {_SLOTS}, i32, i32, i32 -> !spirv.ptr<{_WORDS}, StorageBuffer>"


def _splat(number, type_):
    return f"spirv.Constant {f'dense<{number}>' if count_of(type_) > 1 else number} : {type_}"


def _loaded(name, type_, slot):
    steps = _steps(type_)
    words, names = (
        steps[0][0],
        [f"{name}_{index}" for index in range(len(steps) - (scalar_of(type_) != "i1"))] + [name],
    )
    yield from _cell(name, "%inputs", slot)
    yield f'{name}_words = spirv.Load "StorageBuffer" {name}_cell : {_WORDS}'
    if words == "i32":
        yield f"{names[0]} = spirv.CompositeExtract {name}_words[0 : i32] : {_WORDS}"
    else:
        picks = ", ".join(f"{index} : i32" for index in range(count_of(words)))
        yield f"{names[0]} = spirv.VectorShuffle [{picks}] {name}_words, {name}_words : {_WORDS}, {_WORDS} -> {words}"
    for index, (target, convert, _) in enumerate(steps[1:]):
        yield f"{names[index + 1]} = spirv.{convert} {names[index]} : {steps[index][0]} to {target}"
    if scalar_of(type_) == "i1":
        yield f"{name}_none = {_splat(0, words)}"
        yield f"{name} = spirv.INotEqual {names[0]}, {name}_none : {words}"


def _stored(type_, slot):
    steps, name = _steps(type_), "%r"
    words = steps[0][0]
    if scalar_of(type_) == "i1":
        yield from (f"%r_none = {_splat(0, words)}", f"%r_one = {_splat(1, words)}")
        yield f"{(name := '%r_0')} = spirv.Select %r, %r_one, %r_none : {type_}, {words}"
    for index in reversed(range(1, len(steps))):
        yield f"%r_{index} = spirv.{steps[index][2]} {name} : {steps[index][0]} to {steps[index - 1][0]}"
        name = f"%r_{index}"
    if missing := 4 - count_of(words):
        yield f"%r_words = spirv.CompositeConstruct {name}{', %zero' * missing} : ({words}{', i32' * missing}) -> {_WORDS}"
        name = "%r_words"
    yield from _cell("%r", "%outputs", slot)
    yield f'spirv.Store "StorageBuffer" %r_cell, {name} : {_WORDS}'


def _as_words(data):
    bits = np.ascontiguousarray(data.T).view(f"u{data.itemsize}")
    words = bits.view(np.uint32) if data.itemsize == 8 else bits.astype(np.uint32)
    return np.pad(words, ((0, 0), (0, 4 - words.shape[1])))


def from_words(words, type_):
    """A slot as an array of components by invocations."""
    dtype = numpy_type(type_)
    bits = words.view(np.uint64) if dtype.itemsize == 8 else words.astype(f"u{dtype.itemsize}")
    return bits.view(dtype)[:, : count_of(type_)].T


def operands_for(case, random):
    """An invocation whose result the simulator calls undefined gets the operands of another."""
    with np.errstate(all="ignore"):
        kinds = enumerate(zip(case.numbers, case.operands))
        operands = [
            numbers_for(kind, type_, position, INVOCATIONS, random) for position, (kind, type_) in kinds
        ]
    if re.search("Group|Subgroup", case.body):
        return operands
    held = [Held(data[:, None] if len(data) > 1 else data) for data in operands]
    marks = per_invocation(evaluate(case.body, list(zip(case.operands, held))))
    if marks is None:
        return operands
    defined = np.flatnonzero(marks[0] == 0)
    assert len(defined) >= 16, case.body
    chosen = np.where(marks[0] == 0, np.arange(INVOCATIONS), random.choice(defined, INVOCATIONS))
    return [data[:, chosen] for data in operands]


def kernel_for(cases, needs, random):
    """The text, its buffers, and each case's operands. Slot N of binding 1 is the result of case N."""
    slots = [_as_words(random.random((1, INVOCATIONS)) < 0.7)]
    lines, operands = list(_loaded("%takes_part", "i1", 0)), [operands_for(case, random) for case in cases]
    for index, case in enumerate(cases):
        own = []
        for name, type_, data in zip(ARGUMENTS, case.operands, operands[index]):
            own += _loaded(f"%{name}", type_, len(slots))
            slots.append(_as_words(data))
        own = "\n".join([*own, case.body, *_stored(case.result, index)])
        own = re.sub(r"%(?!(?:zero|id|inputs|outputs)\b)", f"%case{index}_", own)
        if case.diverges:
            own = f"spirv.mlir.selection {{\nspirv.BranchConditional %takes_part, ^then, ^end\n^then:\n{own}\nspirv.Branch ^end\n^end:\nspirv.mlir.merge\n}}"
        lines.append(own)
    body = "\n".join(lines)
    # Without this a driver may assume that no number is an infinity or a NaN.
    modes = [
        f'spirv.ExecutionMode @main "SignedZeroInfNanPreserve", {width}'
        for width in (16, 32, 64)
        if f"f{width}" in body
    ]
    text = f"""{_header(body, [*needs, *["SignedZeroInfNanPreserve"][: len(modes)]])} {{
        spirv.GlobalVariable @id built_in("GlobalInvocationId") : !spirv.ptr<vector<3xi32>, Input>
        spirv.GlobalVariable @inputs bind(0, 0) : {_SLOTS}
        spirv.GlobalVariable @outputs bind(0, 1) : {_SLOTS}
        spirv.func @main() "None" {{
          %zero = spirv.Constant 0 : i32
          %id_address = spirv.mlir.addressof @id : !spirv.ptr<vector<3xi32>, Input>
          %ids = spirv.Load "Input" %id_address : vector<3xi32>
          %id = spirv.CompositeExtract %ids[0 : i32] : vector<3xi32>
          %inputs = spirv.mlir.addressof @inputs : {_SLOTS}
          %outputs = spirv.mlir.addressof @outputs : {_SLOTS}
          {body}
          spirv.Return
        }}
        spirv.EntryPoint "GLCompute" @main, @id, @inputs, @outputs
        spirv.ExecutionMode @main "LocalSize", {WORKGROUP}, 1, 1
        {chr(10).join(modes)}
    }}"""
    return text, {0: np.array(slots), 1: np.zeros((len(cases), INVOCATIONS, 4), np.uint32)}, operands


def cooperative_kernel(shape, is_signed, subgroup_size, random):
    """Computes 2 * (A @ B + C) - C, with B stored by columns. Gives the text, its buffers and NumPy's result."""
    m, n, k, *scalars = shape
    sizes, uses = ((m, k), (k, n), (m, n)), ("MatrixA", "MatrixB", "MatrixAcc")
    a, b, c = (
        f"!spirv.coopmatrix<{r}x{s}x{e}, Subgroup, {use}>" for (r, s), e, use in zip(sizes, scalars, uses)
    )
    is_float = "f" in scalars[2]
    low, high = (-3, 4) if is_float else (-128, 128) if is_signed else (0, 256)
    numbers = [random.integers(low, high, size) for size in sizes]
    arrays = [each.astype(numpy_type(scalar)) for each, scalar in zip(numbers, scalars)]
    buffer = "!spirv.ptr<!spirv.struct<(!spirv.rtarray<i32, stride=4> [0])>, StorageBuffer>"
    pointer, variables, lines = "!spirv.ptr<i32, StorageBuffer>", [], []
    for binding, (type_, length) in enumerate(((a, k), (b, k), (c, n), (c, n))):
        variables.append(f"spirv.GlobalVariable @m{binding} bind(0, {binding}) : {buffer}")
        lines += [
            f"%buffer{binding} = spirv.mlir.addressof @m{binding} : {buffer}",
            f"%start{binding} = spirv.AccessChain %buffer{binding}[%zero, %zero] : {buffer}, i32, i32 -> {pointer}",
            f"%stride{binding} = spirv.Constant {length * arrays[min(binding, 2)].itemsize // 4} : i32",
        ]
        if binding < 3:
            layout = "ColumnMajor" if binding == 1 else "RowMajor"
            lines.append(
                f"%m{binding} = spirv.KHR.CooperativeMatrixLoad %start{binding}, %stride{binding}, <{layout}> : {pointer}, i32 -> {type_}"
            )
    signs, kind = ", <ASigned|BSigned|CSigned|ResultSigned>" * (is_signed and not is_float), "IF"[is_float]
    lines += [
        f"%sum = spirv.KHR.CooperativeMatrixMulAdd %m0, %m1, %m2{signs} : {a}, {b} -> {c}",
        f"%twice = spirv.{kind}Add %sum, %sum : {c}",
        f"%result = spirv.{kind}Sub %twice, %m2 : {c}",
        f"spirv.KHR.CooperativeMatrixStore %start3, %result, %stride3, <RowMajor> : {pointer}, {c}, i32",
    ]
    body = "\n".join(lines)
    text = f"""{_header(body, ["VulkanMemoryModel", "CooperativeMatrixKHR"], "Vulkan")} {{
        {chr(10).join(variables)}
        spirv.func @main() "None" {{
          %zero = spirv.Constant 0 : i32
          {body}
          spirv.Return
        }}
        spirv.EntryPoint "GLCompute" @main, @m0, @m1, @m2, @m3
        spirv.ExecutionMode @main "LocalSize", {subgroup_size}, 1, 1
    }}"""
    buffers = {0: arrays[0], 1: arrays[1].T.copy(), 2: arrays[2], 3: np.zeros_like(arrays[2])}
    return text, buffers, (2 * numbers[0] @ numbers[1] + numbers[2]).astype(arrays[2].dtype)
