"""A kernel as both machines take it: blocks of instructions on numbered registers, with no calls or regions.

Every jump goes forward, but for the one from a loop's last block to its first. So running the earliest block
that anyone waits at makes invocations meet again after a branch, and at the end of each round.
"""

from spirv_mlir.kernel.program.lowering import program_of
from spirv_mlir.kernel.program.parts import Block, Edge, Instruction, Kind, Program

__all__ = ["Block", "Edge", "Instruction", "Kind", "Program", "program_of"]
