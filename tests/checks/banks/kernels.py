"""Builds small kernels from one line for each op."""

import re

from spirv_mlir.checks import analyse
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.banks.accesses import Access, access_of
from spirv_mlir.kernel.banks.kinds import is_workgroup_access
from spirv_mlir.text.diagnostics import Severity
from spirv_mlir.text.settings import Settings

FLAT = "!spirv.array<4096 x f32>"
ID = "!spirv.ptr<vector<3xi32>, Input>"
COUNTER = "!spirv.ptr<i32, Function>"


def kernel(body, tile=FLAT, element="f32", size="32, 1, 1", attributes="", declarations=""):
    """`load %i, %j` reads the tile, `%c5` is the constant 5, and `%shared` is known only at run time."""
    pointer, lines = f"!spirv.ptr<{tile}, Workgroup>", []
    for number, line in enumerate(filter(None, map(str.strip, body.split("\n")))):
        if line.startswith("load "):
            types = ", i32" * line.count("%")
            lines.append(
                f"%p{number} = spirv.AccessChain %tile[{line[5:]}] : {pointer}{types} -> !spirv.ptr<{element}, Workgroup>"
            )
            lines.append(f'%l{number} = spirv.Load "Workgroup" %p{number} : {element}')
        else:
            lines.append(
                re.sub(
                    r"= ([A-Z][\w.]*) (.*)",
                    lambda op: f"= spirv.{op[1]} {op[2]}{'' if ':' in op[2] else ' : i32'}",
                    line,
                )
            )
    constants = [f"%c{n} = spirv.Constant {n} : i32" for n in sorted(set(re.findall(r"%c(-?\d+)\b", body)))]
    start = [
        f"%tile = spirv.mlir.addressof @tile : {pointer}",
        f"%id_address = spirv.mlir.addressof @id : {ID}",
        '%id = spirv.Load "Input" %id_address : vector<3xi32>',
        *(f"%{axis} = spirv.CompositeExtract %id[{n} : i32] : vector<3xi32>" for n, axis in enumerate("xyz")),
        f"%group_address = spirv.mlir.addressof @group : {ID}",
        '%group = spirv.Load "Input" %group_address : vector<3xi32>',
        "%shared = spirv.CompositeExtract %group[0 : i32] : vector<3xi32>",
    ]
    text = "\n    ".join([*constants, *start, *lines, "spirv.Return"])
    mode = f'spirv.ExecutionMode @main "LocalSize", {size}' if size else ""
    return f"""spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {{
  spirv.GlobalVariable @id built_in("LocalInvocationId") : {ID}
  spirv.GlobalVariable @group built_in("WorkgroupId") : {ID}
  spirv.GlobalVariable @tile : {pointer}
  {declarations}
  spirv.func @main() "None" {attributes} {{
    {text}
  }}
  spirv.EntryPoint "GLCompute" @main, @id, @group
  {mode}
}}
"""


def when(condition, body, otherwise=""):
    return f"""spirv.mlir.selection {{
        spirv.BranchConditional {condition}, ^then, ^else
        ^then:
        {body}
        spirv.Branch ^merge
        ^else:
        {otherwise}
        spirv.Branch ^merge
        ^merge:
        spirv.mlir.merge
    }}"""


def loop(counter, start, limit, step, body):
    return f"""spirv.mlir.loop {{
        spirv.Branch ^header({start} : i32)
        ^header({counter}: i32):
        {counter}_more = SLessThan {counter}, {limit}
        spirv.BranchConditional {counter}_more, ^body, ^merge
        ^body:
        {body}
        {counter}_next = IAdd {counter}, {step}
        spirv.Branch ^header({counter}_next : i32)
        ^merge:
        spirv.mlir.merge
    }}"""


def accesses_in(document):
    return [
        access_of(op) for op in document.statements if isinstance(op, Op) and is_workgroup_access(op.form)
    ]


def accesses(text, **settings):
    document = analyse(text, Settings(**settings))
    assert [report.message for report in document.reports() if report.severity == Severity.ERROR] == []
    return accesses_in(document)


def degrees(found):
    return [access.pattern.ways if isinstance(access, Access) else None for access in found]


def ways(body, settings=None, **options):
    return degrees(accesses(kernel(body, **options), **(settings or {})))
