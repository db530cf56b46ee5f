"""Computes a straight line of ops on arrays, with no kernel around them."""

import re

import numpy as np

import spirv_mlir.simulator.operations  # noqa: F401
from spirv_mlir.checks import analyse
from spirv_mlir.simulator.lanes import Lanes
from spirv_mlir.simulator.registry import OPERATIONS, Site
from spirv_mlir.simulator.values import Held, dtype_of
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.settings import Settings

ARGUMENTS = "abcd"


def count_of(type_):
    """The components of a type's spelling: 1 for a scalar."""
    return int(match[1]) if (match := re.match(r"vector<(\d+)x", type_)) else 1


def scalar_of(type_):
    return re.findall(r"b?[if]\d+", type_)[-1]


def shaped(scalar, count):
    return scalar if count == 1 else f"vector<{count}x{scalar}>"


def width_of(type_):
    return int(scalar_of(type_).lstrip("bif"))


def numpy_type(type_):
    scalar, width = scalar_of(type_), width_of(type_)
    return np.dtype({"i1": bool, "bf16": "f4"}.get(scalar) or f"{scalar[0].replace('i', 'u')}{width // 8}")


def evaluate(body, operands, lanes=None, is_kernel=False):
    """The last op's result. `operands` are pairs of a type and a `Held`, named %a, %b and so on."""
    parameters = ", ".join(f"%{name}: {type_}" for name, (type_, _) in zip(ARGUMENTS, operands))
    text = f'spirv.module Logical GLSL450 {{\nspirv.func @f({parameters}) "None" {{\n{body}\nspirv.Return\n}}\n}}'
    document = analyse(text, Settings())
    errors = [report.message for report in document.reports() if report.severity == Severity.ERROR]
    assert not errors, (body, errors)
    lanes = lanes or Lanes(1, max((held.data.shape[-1] for _, held in operands), default=1), 8)
    values = {f"%{name}": held for name, (_, held) in zip(ARGUMENTS, operands)}
    for op in document.modules[0].body[0].body[:-1]:
        if op.name == "spirv.Constant":
            number = np.full((1, 1), op.form.attr("value").value)
            result = Held(number.astype(dtype_of(op.form.result_types[0])))
        else:
            compute = OPERATIONS[op.name](Site(op, op.form, lanes.subgroup_size, is_kernel))
            with np.errstate(all="ignore"):
                result = compute(lanes, *(values[operand.name] for operand in op.operands))
        values[op.results[0].name] = result
    return result
