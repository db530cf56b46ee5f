"""A function's signature, its branches and its `OpPhi`s, and that each value dominates its uses."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.binary.validation.constructs import construct_faults
from spirv_mlir.binary.validation.module import Block, Faults, Function, Module, Parsed
from spirv_mlir.ir.graphs import dominated_ranges, dominators
from spirv_mlir.ir.instructions import UNKNOWN
from spirv_mlir.spec.khronos import UNROLLING
from spirv_mlir.text.wording import counted

_MISUSED, _TYPES, _BRANCH = "misused-id", "instruction-types", "unstructured-control-flow"
_FIRST_TARGET = {
    "OpBranch": 0,
    "OpBranchConditional": 1,
    "OpSwitch": 1,
    "OpSelectionMerge": 0,
    "OpLoopMerge": 0,
}


def function_faults(module: Module, profile: Profile) -> Faults:
    for function in module.functions:
        yield from _signature_faults(function)
        if not function.blocks:
            continue
        if faults := list(_link_blocks(function)):
            yield from faults
            continue
        for block in function.blocks:
            yield from _end_faults(block, profile)
        yield from _phi_faults(function)
        yield from _dominance_faults(function)
        if profile.shader:
            yield from construct_faults(function)


def _signature_faults(function: Function) -> Faults:
    head, signature = function.head, function.head.id(0)
    if signature.name != "OpTypeFunction":
        yield head.fault(_MISUSED, f"`{signature}` is not a function's type")
        return
    if head.type is not signature.id(0):
        yield head.fault(_TYPES, f"the function's type returns `{signature.id(0)}`, not `{head.type}`")
    if len(function.parameters) != len(signature.ids) - 1:
        wanted = counted(len(signature.ids) - 1, "parameter")
        yield head.fault(_TYPES, f"the function's type has {wanted}, not {len(function.parameters)}")
    for parameter, wanted_type in zip(function.parameters, signature.ids[1:]):
        if parameter.type is not wanted_type:
            yield parameter.fault(
                _TYPES, f"the function's type has `{wanted_type}` here, not `{parameter.type}`"
            )


def _link_blocks(function: Function) -> Faults:
    headers: dict[Block, Block] = {}
    for block in function.blocks:
        for instruction in block.instructions[-2:]:
            targets = []
            for label in instruction.mentioned[_FIRST_TARGET.get(instruction.name, 2**16) :]:
                if label.name != "OpLabel" or label.function is not function or label.block is None:
                    yield instruction.fault(_MISUSED, f"{label.label} is no block of this function")
                    return
                targets.append(label.block)
            if function.blocks[0] in targets:
                yield instruction.fault(_BRANCH, "nothing may lead back to a function's first block")
            elif instruction is block.end:
                block.successors = targets
            elif targets:
                block.merge, block.continue_target = targets[0], targets[1] if targets[1:] else None
                if block.merge in (block, block.continue_target):
                    yield instruction.fault(
                        _BRANCH, "the merge block is neither the header nor the continue target"
                    )
                elif (other := headers.setdefault(block.merge, block)) is not block:
                    yield instruction.fault(
                        _BRANCH, f"{block.merge.name} is already the merge block of {other.name}"
                    )


def _end_faults(block: Block, profile: Profile) -> Faults:
    end, chooser = block.end, block.end.id(0)
    if end.name == "OpBranchConditional":
        if chooser.type.name != "OpTypeBool" or chooser.name == "OpFunction":
            yield end.fault(_TYPES, f"a condition is `i1`, not `{chooser.type}`")
        if len(end.literals) not in (0, 2):
            yield end.fault(_TYPES, "a branch has two weights or none")
        if end.id(1) is end.id(2) and profile.version >= (1, 6):
            yield end.fault("duplicate-branch-target", "from v1.6 on the two targets must differ")
    elif end.name == "OpSwitch" and chooser.type.name != "OpTypeInt":
        yield end.fault(_TYPES, f"a selector is an integer, not `{chooser.type}`")
    if block.merge:
        merge = block.instructions[-2]
        control = merge.choices[0]
        for name in sorted(UNROLLING.intersection(control.names)) if "DontUnroll" in control else ():
            yield merge.fault("loop-control", f"`{name}` contradicts `DontUnroll`; keep one of them")
        if control.literal("IterationMultiple") == 0:
            yield merge.fault("loop-control", "`IterationMultiple` must be at least 1")


def _phi_faults(function: Function) -> Faults:
    predecessors: dict[Block, set[Parsed]] = {block: set() for block in function.blocks}
    for block in function.blocks:
        for target in block.successors:
            predecessors[target].add(block.label)
    for block in function.blocks:
        for phi in (each for each in block.instructions if each.name == "OpPhi"):
            values, parents = phi.mentioned[::2], phi.mentioned[1::2]
            if len(parents) != len(predecessors[block]) or set(parents) != predecessors[block]:
                count = counted(len(predecessors[block]), "block")
                yield phi.fault(_MISUSED, f"`OpPhi` needs one value for each of the {count} that lead here")
            for value in values:
                if value.type is not phi.type or value.type is UNKNOWN or value.name == "OpFunction":
                    yield phi.fault(_TYPES, f"`OpPhi` gives `{phi.type}`, which {value.label} is not")


def _dominance_faults(function: Function) -> Faults:
    parents = dominators(function.blocks[0], lambda block: block.successors)
    dominated = dominated_ranges(parents)
    for block in function.blocks:
        if block in parents and parents[block].label.words.offset > block.label.words.offset:
            message = f"the block {block.name} stands before {parents[block].name}, which dominates it"
            yield block.label.fault("misplaced-instruction", message)
        for user in block.instructions:
            operands = user.mentioned
            for index, value in enumerate(operands):
                if value.function is None or value.name == "OpLabel":
                    continue
                # An `OpPhi` uses each value at the end of the block that it comes from.
                place = operands[index | 1].block if user.name == "OpPhi" else block
                if value.function is not function:
                    yield user.fault(_MISUSED, f"{value.label} belongs to another function")
                elif value.block and block in dominated and place in dominated:  # noqa: SIM102
                    if dominated[place].start not in dominated.get(value.block, ()):
                        yield user.fault(_MISUSED, f"{value.label} is not defined on every path to this use")
