"""Every op of the tables has a parser and a verifier, and the tables have every op."""

import re

import pytest

from spirv_mlir.checks import analyse
from spirv_mlir.ir.constraints import describe
from spirv_mlir.spec import khronos
from spirv_mlir.spec.ops import newer_spec, op_rows, op_spec
from spirv_mlir.syntax import peg
from spirv_mlir.syntax.ops import declarative
from spirv_mlir.syntax.ops.draft import BUILDERS
from spirv_mlir.text.diagnostics import Severity
from tests.checks.mlir.differential import reprinted
from tests.checks.mlir.instances import instances, seeds
from tests.checks.mlir.oracles import TOOLS, verdicts
from tests.support import codes

SINGLE = [str(instance) for instance in instances()]


def forms(texts):
    return [op.form for text in texts for piece in analyse(text).pieces for op in piece.root.walk()]


def test_every_row_has_a_syntax_and_constraints_that_can_be_worded():
    for spec in (each for name in op_rows() for each in (op_spec(name), newer_spec(op_spec(name)))):
        if spec.syntax.startswith("@"):
            assert spec.syntax[1:] in peg.rule_sources().keys() & BUILDERS.keys(), spec
        else:
            assert declarative.expression(spec), spec
        assert all(describe(field.constraint) for field in (*spec.operands, *spec.results)), spec


def test_every_op_has_a_valid_instance_that_we_read_in_both_forms():
    texts = SINGLE + seeds()
    printed = reprinted(texts) + reprinted(seeds(), "--mlir-print-op-generic")
    # MLIR prints this op without the storage class that its own parser needs.
    printed = [re.sub(r"(SubgroupBlockWrite) %", r'\1 "Function" %', text) for text in printed]
    assert [text for text in texts + printed if codes(text, Severity.ERROR)] == []
    read = {(form.name, form.generic) for form in forms(texts + printed) if form.spec}
    assert {name for name in op_rows() if (name, False) not in read} <= {"spirv.mlir.yield"}
    assert {name for name in op_rows() if (name, True) not in read and ".ARM.Graph" not in name} == set()


def test_mlir_accepts_each_instance():
    for tool in TOOLS:
        known = [each for each in instances() if tool == "iree-opt" or not op_spec(each.name).newer]
        refused = {each.name for each, v in zip(known, verdicts(tool, [*map(str, known)])) if v.errors}
        assert refused <= ({"spirv.GroupNonUniformQuadSwap"} if tool == "iree-opt" else set())


@pytest.mark.parametrize("fault", ["type", "operand", "result", "attribute"])
def test_each_row_is_enforced(fault):
    for each in instances():
        spec = op_spec(each.name)
        if fault == "type":
            types = {*each.operands, *each.results}
            broken = [each.retyped(type_, "memref<f32>") for type_ in types]
        elif fault == "operand":
            fixed = not any(field.arity for field in spec.operands)
            broken = [each._replace(operands=[*each.operands, "i32"])] * fixed
        elif fault == "result":
            broken = [each._replace(results=[*each.results, "i32"])]
        else:
            required = [name for name, field in spec.attributes.items() if not field.arity]
            broken = [each._replace(attributes=each.attributes | {name: "unit"}) for name in required]
        for instance in broken:
            found = codes(str(instance), Severity.ERROR)
            assert found and "internal-error" not in found, str(instance)


def test_the_tables_have_each_instruction_that_newer_mlir_has_an_op_for():
    names = [f"spirv.GL.{name}" for name in khronos.instructions(khronos.GLSL).names]
    names += [f"spirv.CL.{name}" for name in khronos.instructions(khronos.OPENCL).names]
    for name in khronos.instructions().names:
        names.append(f"spirv.{name[2:]}")
        if vendor := re.fullmatch(r"Op(\w+?)(KHR|EXT|INTEL|NV|ARM|AMD)", name):
            names.append(f"spirv.{vendor[2]}.{vendor[1]}")
    lacking = [name for name in names if name not in op_rows()]
    known = [
        name for name, v in zip(lacking, verdicts("iree-opt", lacking)) if "is unknown" not in str(v.errors)
    ]
    assert lacking and known == []
