"""Structured control flow: what a shader's branches may do outside the headers of selections and loops."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.analysis.switches import fall_through_faults
from spirv_mlir.checks.registry import check
from spirv_mlir.checks.spirv.rule import Findings, cases, form_rule, op_rule, own_profile
from spirv_mlir.ir.attributes import EnumAttr
from spirv_mlir.ir.forms import Form
from spirv_mlir.ir.graphs import depth_first
from spirv_mlir.ir.ops import Block, Op, Region
from spirv_mlir.model.dominance import is_reachable
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.khronos import UNROLLING
from spirv_mlir.spec.ops import spirv_ops
from spirv_mlir.spec.regular import parameters
from spirv_mlir.text.diagnostics import Diagnostic, Note
from spirv_mlir.text.wording import counted


@op_rule("duplicate-branch-target", ops_that(Effect.BRANCHES_ON_VALUE))
def duplicate_branch_target(op: Op, profile: Profile) -> Findings:
    """Finds a branch that reaches one block twice with different values, or from v1.6 on both ways at all.

    A block argument becomes an `OpPhi`, which has one value for each predecessor.

    Bad:  `spirv.BranchConditional %c, ^join(%a : f32), ^join(%b : f32)`
    Good: `%r = spirv.Select %c, %a, %b : i1, f32` and `spirv.Branch ^join(%r : f32)`
    """
    earlier = {}
    for successor in op.form.successors:
        values = [op.operands[index] for index in successor.operands]
        if successor.name not in earlier:
            earlier[successor.name] = successor, values
            continue
        other, other_values = earlier[successor.name]
        notes = [Note(other.span, "first reached here")]
        if values != other_values:
            message = f"`{successor.name}` is reached twice with different values"
            yield Diagnostic(successor.span, f"{message}; choose with `spirv.Select`, or add a block", notes)
        elif op.name == "spirv.BranchConditional" and profile.version >= (1, 6):
            message = f"from v1.6 on the two targets must differ; use `spirv.Branch {successor.name}`"
            yield Diagnostic(successor.span, message, notes)


@form_rule("loop-control", ["spirv.mlir.loop"])
def loop_control(form: Form, profile: Profile) -> Findings:
    """Finds a loop control that lacks its number, or two that contradict each other.

    Bad:  `spirv.mlir.loop control(DependencyLength) {…}`
    Good: `spirv.mlir.loop control(Unroll) {…}`
    """
    flags, span = cases(form, "loop_control"), form.attr_span("loop_control")
    for flag in sorted(flags & UNROLLING) if "DontUnroll" in flags else ():
        yield Diagnostic(span, f"`{flag}` contradicts `DontUnroll`; keep one of them")
    control, literals = form.get("loop_control", EnumAttr), form.attr("loop_control_literals")
    wanted = len(parameters("LoopControl", control.value)) if control else 0
    if control and wanted != len(literals.children if literals else ()):
        message = f"`{control.name}` takes {counted(wanted, 'number')} in `loop_control_literals`"
        yield Diagnostic(span, f"{message}, an attribute that the op's generic form can hold")


@check(
    "unstructured-control-flow", "region", ops=spirv_ops("func mlir.selection mlir.loop"), invalid_binary=True
)
def unstructured_control_flow(region: Region) -> Findings:
    """Finds a branch in a shader that no selection or loop accounts for.

    Control may split only in the first block of a `spirv.mlir.selection`, or to leave a selection or a loop,
    and may go back only from the continue block of a `spirv.mlir.loop`. A case of a switch may fall through
    only to the next one, and nothing in a continue block may leave the function.

    Bad:  `spirv.BranchConditional %c, ^then, ^else` directly in a function
    Good: the same as the first block of a `spirv.mlir.selection`
    """
    blocks = region.blocks
    if not blocks or region.broken or not all(block.ops and block.ops[-1].form.spec for block in blocks):
        return
    profile = own_profile(region.module)
    if profile is None:
        return
    kind = region.op.name
    is_loop, is_selection = kind == "spirv.mlir.loop" and len(blocks) >= 4, kind == "spirv.mlir.selection"
    edges = {block: block.successors for block in blocks}
    exits = blocks[-2:] if is_loop else blocks[-1:] if is_selection else []
    header = blocks[1] if is_loop else blocks[0]
    start = header.ops[-1]
    if is_selection and len(blocks) > 1 and start.name not in ops_that(Effect.BRANCHES_ON_VALUE):
        yield _at_terminator(
            header, f"a selection starts with `spirv.BranchConditional` or `spirv.Switch`, not `{start.name}`"
        )
        return
    if is_loop and "Branch" not in start.name and not any(op.regions for op in header.ops):
        yield _at_terminator(
            header, f"a loop's header ends in `spirv.Branch` or `spirv.BranchConditional`, not `{start.name}`"
        )
        return
    if not profile.shader:
        return
    # A header leads to its merge and continue blocks even if no branch does.
    edges[header] = [*edges[header], *reversed(exits)]
    for source, target in depth_first(blocks, edges.__getitem__).back_edges:
        if not (is_loop and source is blocks[-2] and target is header):
            yield _at_terminator(
                source, f"this branch back to `{target.name}` forms a cycle; write it as a `spirv.mlir.loop`"
            )
    accounted = set(exits)
    for block in depth_first(blocks[:1], edges.__getitem__).order:
        branch, targets = block.ops[-1], set(block.successors)
        if is_selection and block is header:
            yield from _fall_throughs(branch, blocks[-1]) if branch.name == "spirv.Switch" else ()
        elif branch.name == "spirv.Switch" or len(targets - accounted) == 2:
            yield _at_terminator(
                block,
                f"in a shader `{branch.name}` must stand in the first block of a `spirv.mlir.selection`",
            )
        if branch.name != "spirv.Branch":
            accounted |= targets


@check(
    "unstructured-control-flow",
    "group",
    ops=spirv_ops("Return ReturnValue Kill Unreachable"),
    invalid_binary=True,
)
def exit_from_a_continue_block(unit: Op, ops: list[Op]) -> Findings:
    profile = own_profile(unit.module)
    for op in ops if profile and profile.shader else ():
        for around in op.ancestors():
            region = around.block.region
            in_continue = region.op.name == "spirv.mlir.loop" and region.blocks[-2:-1] == [around.block]
            if in_continue and is_reachable(op.block):
                message = f"a loop's continue block must reach its back edge, so it cannot hold `{op.name}`"
                yield Diagnostic(op.at(op.form.name_span), message)
                break


def _at_terminator(block: Block, message: str) -> Diagnostic:
    branch = block.ops[-1]
    return Diagnostic(branch.at(branch.form.name_span), message)


def _fall_throughs(switch: Op, merge: Block) -> Findings:
    targets = [block for block in switch.successors if block]
    faults = fall_through_faults(switch.block, targets, lambda b: b.successors, lambda b: b is not merge)
    return (_at_terminator(*fault) for fault in (faults if len(targets) == len(switch.successors) else ()))
