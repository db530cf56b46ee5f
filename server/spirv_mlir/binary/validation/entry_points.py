"""Rules about entry points that decoded text cannot show, since they turn on ids or on single blocks."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.binary.validation.module import Block, Faults, Function, Module, Parsed
from spirv_mlir.ir.graphs import reachable
from spirv_mlir.ir.instructions import Instruction, case_names, scope_of
from spirv_mlir.spec.regular import VARIABLES

_MISPLACED, _OPERANDS = "execution-mode-misplaced", "execution-mode-operands"


def entry_point_faults(module: Module, profile: Profile) -> Faults:
    functions = {function.head: function for function in module.functions}
    modes: dict[Instruction, list[Parsed]] = {}
    for mode in module.all("OpExecutionMode", "OpExecutionModeId"):
        modes.setdefault(mode.id(0), []).append(mode)
        yield from _mode_faults(mode)
    names: set[tuple[str, str]] = set()
    for entry in module.all("OpEntryPoint"):
        head, *interface = entry.mentioned
        if (key := (entry.choices[0].name, entry.strings[0])) in names:
            yield entry.fault("repeated-declaration", f"another `{key[0]}` entry point has the same name")
        names.add(key)
        if head not in functions:
            yield entry.fault("misused-id", f"{head.label} is no function")
            continue
        by_name = {mode.choices[0].name: mode for mode in modes.get(head, ())}
        reached = reachable([functions[head]], lambda caller: _callees(caller, functions))
        yield from _interface_faults(entry, interface, reached, profile)
        if "FPFastMathDefault" in by_name:
            yield from _fast_math_faults(modes[head], reached)
        if "MaximallyReconvergesKHR" in by_name:
            for function in reached:
                yield from _reconvergence_faults(function)
        yield from _matrix_size_faults(module, by_name.get("LocalSizeId") or by_name.get("LocalSize"))


def _instructions(function: Function) -> list[Parsed]:
    return [each for block in function.blocks for each in block.instructions]


def _with_globals(functions: list[Function]) -> list[Parsed]:
    """The functions' instructions, and the variables and constants that they use, even through others."""

    def used(instruction: Parsed) -> list[Parsed]:
        operands = instruction.mentioned
        return [
            each for each in operands if not each.function and (each.name in VARIABLES or each.is_constant)
        ]

    return reachable((each for function in functions for each in _instructions(function)), used)


def _callees(caller: Function, functions: dict[Parsed, Function]) -> list[Function]:
    called = (each.mentioned[0] for each in _instructions(caller) if each.name == "OpFunctionCall")
    return [functions[head] for head in called if head in functions]


def _mode_faults(mode: Parsed) -> Faults:
    choice = mode.choices[0]
    takes_ids = len(mode.mentions) > 1
    if takes_ids != (mode.opcode == "OpExecutionModeId"):
        yield mode.fault(_OPERANDS, f"`{choice.name}` is set with `OpExecutionMode{'Id' * takes_ids}`")


def _interface_faults(
    entry: Parsed, interface: list[Parsed], reached: list[Function], profile: Profile
) -> Faults:
    """Text lists only what its ops use, so it misses initializers and untyped variables."""
    for listed in interface:
        if listed.name not in VARIABLES or listed.function:
            yield entry.fault("interface-surplus", f"{listed.label} is no global variable")
    present = set(interface)
    for variable in (
        each for each in _with_globals(reached) if each.name in VARIABLES and each not in present
    ):
        if not variable.function and (profile.version >= (1, 4) or variable.storage in ("Input", "Output")):
            yield entry.fault(
                "interface-incomplete", f"the entry point uses {variable.label}, so it must list it"
            )


def _fast_math_faults(modes: list[Parsed], reached: list[Function]) -> Faults:
    types: set[Parsed] = set()
    for mode in modes:
        name = mode.choices[0].name
        if name in ("ContractionOff", "SignedZeroInfNanPreserve"):
            yield mode.fault(_MISPLACED, f"`{name}` contradicts `FPFastMathDefault`; keep one of them")
        elif name == "FPFastMathDefault":
            if mode.mentioned[1] in types:
                yield mode.fault(_MISPLACED, f"`{name}` is already set for `{mode.mentioned[1]}`")
            types.add(mode.mentioned[1])
    for instruction in _with_globals(reached):
        for decoration in instruction.decorations:
            is_fast = decoration.name == "FPFastMathMode" and "Fast" in case_names(
                "FPFastMathMode", decoration.literal() or 0
            )
            if is_fast or decoration.name == "NoContraction":
                message = (
                    f"`{'Fast' if is_fast else decoration.name}` cannot be used under `FPFastMathDefault`"
                )
                yield instruction.fault("decoration-misplaced", message)


def _reconvergence_faults(function: Function) -> Faults:
    code, under = "unstructured-control-flow", "under `MaximallyReconvergesKHR`"
    joins = {each for block in function.blocks for each in (block.merge, block.continue_target)}
    joins.update(block for block in function.blocks if block.continue_target)
    joins.update(
        case for block in function.blocks if block.end.name == "OpSwitch" for case in block.successors
    )
    sources: dict[Block, Block] = {}
    for block in function.blocks:
        if block.end.name == "OpBranchConditional" and len(set(block.successors)) == 1:
            yield block.end.fault(code, f"{under} the two targets must differ")
        for target in block.successors:
            if sources.setdefault(target, block) is not block and target not in joins:
                yield block.end.fault(
                    code, f"{under} paths cannot join in {target.name}, which ends no construct"
                )


def _matrix_size_faults(module: Module, size: Parsed | None) -> Faults:
    for matrix in module.all("OpTypeCooperativeMatrixKHR"):
        if scope_of(matrix.id(1)) != "Workgroup":
            continue
        if size is None or any(each.words.offset > matrix.words.offset for each in size.mentioned[1:]):
            message = (
                "a cooperative matrix of `Workgroup` scope needs the workgroup's size declared before it"
            )
            yield matrix.fault("execution-mode-missing", message)
