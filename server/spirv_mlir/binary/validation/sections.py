"""The order of a module's sections, and the shape of its functions and blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator

from spirv_mlir.binary.validation.module import Block, Faults, Function, Module, Parsed
from spirv_mlir.spec import khronos
from spirv_mlir.spec.regular import EXTENDED, HALTING, VARIABLES

_CODE = "misplaced-instruction"
_SECTIONS = {
    "capabilities": "OpCapability",
    "extensions": "OpExtension",
    "imports": "OpExtInstImport",
    "memory model": "OpMemoryModel",
    "entry points": "OpEntryPoint",
    "execution modes": "OpExecutionMode OpExecutionModeId",
    "sources": "OpString OpSource OpSourceContinued OpSourceExtension",
    "names": "OpName OpMemberName",
    "processes": "OpModuleProcessed",
    "decorations": "",
    "types, constants and variables": "",
    "function declarations": "",
    "function definitions": "",
}
_TITLES = list(_SECTIONS)
_DECORATIONS, _GLOBALS, _DECLARATIONS, _DEFINITIONS = range(len(_TITLES) - 4, len(_TITLES))
_BY_NAME = {name: rank for rank, names in enumerate(_SECTIONS.values()) for name in names.split()}
_LINES = ("OpLine", "OpNoLine")
_ANYWHERE = ("OpUndef", "OpPoisonKHR", *_LINES, *VARIABLES)
_ENDS_BLOCK = frozenset(
    {*HALTING, "OpReturn", "OpReturnValue", "OpBranch", "OpBranchConditional", "OpSwitch"}
)
_AFTER_MERGE = {
    "OpSelectionMerge": ("OpBranchConditional", "OpSwitch"),
    "OpLoopMerge": ("OpBranch", "OpBranchConditional"),
}


def is_vendors(instruction: Parsed) -> bool:
    return bool(re.search(r"(?:NV|INTEL|ALTERA|AMD|AMDX|ARM|QCOM)$", instruction.opcode[-6:]))


def is_non_semantic(instruction: Parsed) -> bool:
    return khronos.is_non_semantic(instruction.instruction_set)


def _own_section(instruction: Parsed) -> int | None:
    """Of an instruction that cannot stand in a function."""
    if instruction.words.fact.category == "Annotation":
        return _DECORATIONS
    return _GLOBALS if instruction.is_type or instruction.is_constant else _BY_NAME.get(instruction.opcode)


def section_faults(module: Module) -> Faults:
    """Also sorts the instructions into functions and blocks."""
    reached, previous = 0, ""
    instructions = iter(module.instructions)
    for instruction in instructions:
        name, section = instruction.opcode, _own_section(instruction)
        if name == "OpFunction":
            module.functions.append(function := Function(instruction))
            yield from _function_faults(function, instructions)
            section = _DEFINITIONS if function.blocks else _DECLARATIONS
        elif name == "OpGraphARM":
            next((each for each in instructions if each.opcode == "OpGraphEndARM"), None)
            section = max(reached, _DEFINITIONS)
        elif name in _LINES or is_non_semantic(instruction):
            section = max(reached, _GLOBALS)
        elif name in _ANYWHERE:
            section = _GLOBALS
        elif section is None and not is_vendors(instruction):
            yield instruction.fault(_CODE, f"`{instruction}` cannot stand outside a function")
        if name in VARIABLES and instruction.storage == "Function":
            yield instruction.fault(_CODE, "a `Function` variable cannot stand outside a function")
        if section is not None and section < reached:
            message = (
                f"`{name}` belongs with the {_TITLES[section]}, which come before the {_TITLES[reached]}"
            )
            yield instruction.fault(_CODE, message)
        elif name == "OpSourceContinued" and previous not in ("OpSource", name):
            yield instruction.fault(_CODE, f"`{name}` must follow the `OpSource` that it continues")
        reached, previous = max(reached, section or 0), name
    for model in module.all("OpMemoryModel")[1:]:
        yield model.fault("repeated-declaration", "a module has only one `OpMemoryModel`")


def _function_faults(function: Function, instructions: Iterator[Parsed]) -> Faults:
    block: Block | None = None
    for instruction in instructions:
        name, instruction.function = instruction.opcode, function
        if name in ("OpLabel", "OpFunctionEnd") and block:
            yield instruction.fault(_CODE, f"the block {block.name} ends without a branch or a return")
        if name == "OpFunctionEnd":
            for each in function.blocks:
                yield from _block_faults(each, is_entry=each is function.blocks[0])
            return
        if name == "OpLabel":
            function.blocks.append(block := Block(instruction))
            instruction.block = block
        elif name == "OpFunctionParameter":
            function.parameters.append(instruction)
            if function.blocks:
                yield instruction.fault(_CODE, "a parameter must follow its `OpFunction` directly")
        elif name == "OpFunction" or _own_section(instruction) is not None:
            yield instruction.fault(_CODE, f"`{name}` cannot stand in a function")
        elif block:
            block.instructions.append(instruction)
            instruction.block = block
            block = None if name in _ENDS_BLOCK else block
        elif name not in _LINES and not is_non_semantic(instruction):
            yield instruction.fault(_CODE, f"`{instruction}` stands outside any block")
    yield function.head.fault(_CODE, "the function has no `OpFunctionEnd`; the file may have been cut short")


def _block_faults(block: Block, is_entry: bool) -> Faults:
    is_at_start, opening = True, VARIABLES if is_entry else ("OpPhi",)
    for instruction, following in zip(block.instructions[1:], block.instructions[2:]):
        name = instruction.opcode
        if name in VARIABLES and instruction.storage != "Function":
            yield instruction.fault(_CODE, f"a `{instruction.storage}` variable cannot stand in a function")
        elif name in (*VARIABLES, "OpPhi") and not (is_at_start and name in opening):
            place = "a block other than the first" if name == "OpPhi" else "the first block of its function"
            yield instruction.fault(_CODE, f"`{name}` belongs at the start of {place}")
        elif name in _AFTER_MERGE and following.opcode not in _AFTER_MERGE[name]:
            branches = " or ".join(f"`{each}`" for each in _AFTER_MERGE[name])
            yield instruction.fault(_CODE, f"`{name}` must stand directly before {branches}")
        is_old_debug_info = name in EXTENDED and instruction.instruction_set in (
            "DebugInfo",
            "OpenCL.DebugInfo.100",
        )
        is_at_start = is_at_start and (name in (*opening, *_LINES) or is_old_debug_info)
