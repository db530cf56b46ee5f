"""What each op does: the columns of the op table that MLIR's definitions do not give.

`ops_that(Effect.READS | Effect.WRITES)` is a set of names to test against or to register a check for.
`accesses(name)` says which operands the reads and writes go through.
"""

from __future__ import annotations

from enum import Flag, auto
from functools import cache
from typing import NamedTuple

from spirv_mlir.spec.ops import op_rows, spirv_ops
from spirv_mlir.spec.regular import HALTING


class Effect(Flag):
    NONE = 0
    # Memory behind a pointer operand. A call does whatever its callee does, and has neither.
    READS = auto()
    WRITES = auto()
    ATOMIC = auto()
    # The result is what was read, or an operand is what is written, and the op does nothing else.
    LOADS = auto()
    STORES = auto()
    # The lanes of a scope move one cooperative matrix together.
    MOVES_MATRIX = auto()
    # Texels, with a sampler or without.
    SAMPLES_IMAGE = auto()
    READS_IMAGE = auto()
    WRITES_IMAGE = auto()
    TAKES_DERIVATIVES = auto()

    CONTROL_BARRIER = auto()
    MEMORY_BARRIER = auto()
    # The result depends on other lanes.
    CROSSES_LANES = auto()
    # Undefined unless every lane of its scope runs it together.
    NEEDS_ALL_LANES = auto()

    ENDS_BLOCK = auto()
    BRANCHES = auto()
    BRANCHES_ON_VALUE = auto()
    RETURNS = auto()
    # Leaves the function, and does not come back to the caller.
    HALTS = auto()
    CALLS = auto()
    # A structured selection or loop.
    IS_CONSTRUCT = auto()

    # Its result is fixed once the module is specialized; the second says that it is not before then.
    IS_CONSTANT = auto()
    IS_SPECIALIZED = auto()
    # Has no place in a function of the binary: its instruction stands among the module's constants.
    IS_HOISTED = auto()
    DECLARES_SYMBOL = auto()
    DECLARES_SPEC_CONSTANT = auto()
    DECLARES_VARIABLE = auto()
    DECLARES_ENTRY_POINT = auto()
    SETS_EXECUTION_MODE = auto()

    # Every access chain indexes; one that also steps first moves its base by whole elements.
    INDEXES_POINTER = auto()
    STEPS_POINTER = auto()
    # The result has the bits, or the address, of the operand.
    REINTERPRETS = auto()
    # Between widths of one kind of number, and between integers and floats.
    CONVERTS_WIDTH = auto()
    CONVERTS_KIND = auto()
    ADDS = auto()
    MULTIPLIES = auto()
    MULTIPLY_ACCUMULATES = auto()
    # Integer arithmetic that can overflow.
    WRAPS = auto()


class Access(NamedTuple):
    """A use of memory, through the operand that has this name in the op's row."""

    operand: str
    reads: bool
    writes: bool


def _starting(*prefixes: str) -> frozenset[str]:
    starts = tuple(f"spirv.{prefix}" for prefix in prefixes)
    return frozenset(name for name in op_rows() if name.startswith(starts))


def _with_trait(trait: str) -> frozenset[str]:
    return frozenset(name for name, row in op_rows().items() if trait in row.get("traits", ()))


_ATOMICS = _starting("Atomic", "EXT.Atomic")
_ACCESSES: dict[str, tuple[Access, ...]] = {
    **dict.fromkeys(_ATOMICS, (Access("pointer", True, True),)),
    **dict.fromkeys(spirv_ops("Load INTEL.SubgroupBlockRead"), (Access("ptr", True, False),)),
    **dict.fromkeys(spirv_ops("Store INTEL.SubgroupBlockWrite"), (Access("ptr", False, True),)),
    **dict.fromkeys(spirv_ops("AtomicLoad KHR.CooperativeMatrixLoad"), (Access("pointer", True, False),)),
    **dict.fromkeys(spirv_ops("AtomicStore KHR.CooperativeMatrixStore"), (Access("pointer", False, True),)),
    "spirv.CopyMemory": (Access("target", False, True), Access("source", True, False)),
    "spirv.INTEL.MaskedGather": (Access("ptr_vector", True, False),),
    "spirv.INTEL.MaskedScatter": (Access("ptr_vector", False, True),),
    "spirv.CL.sincos": (Access("cosval", False, True),),
    "spirv.CL.printf": (Access("format", True, False),),
}
_MATRIX_MOVES = spirv_ops("KHR.CooperativeMatrixLoad KHR.CooperativeMatrixStore")
_CONTROL_BARRIERS = spirv_ops("ControlBarrier INTEL.ControlBarrierArrive INTEL.ControlBarrierWait")
_GROUP_OPS = (
    _starting("Group", "KHR.Group", "KHR.Subgroup", "INTEL.Subgroup")
    | _MATRIX_MOVES
    | spirv_ops("KHR.CooperativeMatrixMulAdd")
)
_DERIVATIVES = spirv_ops("ImageSampleImplicitLod ImageSampleProjDrefImplicitLod")
_SPECIALIZED = spirv_ops("mlir.referenceof SpecConstantOperation")
_CONSTANTS = spirv_ops("Constant EXT.ConstantCompositeReplicate") | _SPECIALIZED
_POINTER_STEPS = spirv_ops("PtrAccessChain InBoundsPtrAccessChain")
_REGULAR_HALTS = spirv_ops(" ".join(HALTING))
_COLUMNS: dict[Effect, frozenset[str]] = {
    Effect.READS: frozenset(name for name, uses in _ACCESSES.items() if any(use.reads for use in uses)),
    Effect.WRITES: frozenset(name for name, uses in _ACCESSES.items() if any(use.writes for use in uses)),
    Effect.ATOMIC: _ATOMICS,
    Effect.LOADS: spirv_ops("Load AtomicLoad KHR.CooperativeMatrixLoad"),
    Effect.STORES: spirv_ops("Store AtomicStore KHR.CooperativeMatrixStore"),
    Effect.MOVES_MATRIX: _MATRIX_MOVES,
    Effect.SAMPLES_IMAGE: _starting("ImageSample") | spirv_ops("ImageDrefGather"),
    Effect.READS_IMAGE: spirv_ops("ImageRead ImageFetch"),
    Effect.WRITES_IMAGE: spirv_ops("ImageWrite"),
    Effect.TAKES_DERIVATIVES: _DERIVATIVES,
    Effect.CONTROL_BARRIER: _CONTROL_BARRIERS | spirv_ops("MemoryNamedBarrier"),
    Effect.MEMORY_BARRIER: _CONTROL_BARRIERS | spirv_ops("MemoryBarrier MemoryNamedBarrier"),
    Effect.CROSSES_LANES: _GROUP_OPS | _DERIVATIVES,
    Effect.NEEDS_ALL_LANES: _GROUP_OPS - _starting("GroupNonUniform", "KHR.Subgroup") | _CONTROL_BARRIERS,
    Effect.ENDS_BLOCK: _with_trait("Terminator") | _REGULAR_HALTS | spirv_ops("OpReturn OpReturnValue"),
    Effect.BRANCHES: spirv_ops("Branch BranchConditional Switch"),
    Effect.BRANCHES_ON_VALUE: spirv_ops("BranchConditional Switch"),
    Effect.RETURNS: spirv_ops("Return ReturnValue"),
    Effect.HALTS: spirv_ops("Kill Unreachable EXT.EmitMeshTasks") | _REGULAR_HALTS,
    Effect.CALLS: spirv_ops("FunctionCall"),
    Effect.IS_CONSTRUCT: spirv_ops("mlir.selection mlir.loop"),
    Effect.IS_CONSTANT: _CONSTANTS,
    Effect.IS_SPECIALIZED: _SPECIALIZED,
    Effect.IS_HOISTED: _CONSTANTS | spirv_ops("Undef ARM.GraphConstant mlir.addressof"),
    Effect.DECLARES_SYMBOL: _with_trait("Symbol") | spirv_ops("func ARM.Graph"),
    Effect.DECLARES_SPEC_CONSTANT: spirv_ops(
        "SpecConstant SpecConstantComposite EXT.SpecConstantCompositeReplicate"
    ),
    Effect.DECLARES_VARIABLE: spirv_ops("GlobalVariable Variable"),
    Effect.DECLARES_ENTRY_POINT: spirv_ops("EntryPoint ARM.GraphEntryPoint"),
    Effect.SETS_EXECUTION_MODE: spirv_ops("ExecutionMode ExecutionModeId"),
    Effect.INDEXES_POINTER: spirv_ops("AccessChain InBoundsAccessChain") | _POINTER_STEPS,
    Effect.STEPS_POINTER: _POINTER_STEPS,
    Effect.REINTERPRETS: spirv_ops("Bitcast PtrCastToGeneric GenericCastToPtr GenericCastToPtrExplicit"),
    Effect.CONVERTS_WIDTH: spirv_ops("FConvert SConvert UConvert"),
    Effect.CONVERTS_KIND: spirv_ops("ConvertFToS ConvertFToU ConvertSToF ConvertUToF"),
    Effect.ADDS: spirv_ops("FAdd IAdd"),
    Effect.MULTIPLIES: spirv_ops("FMul IMul VectorTimesScalar MatrixTimesScalar"),
    Effect.MULTIPLY_ACCUMULATES: spirv_ops(
        "GL.Fma CL.fma SDotAccSat UDotAccSat SUDotAccSat KHR.CooperativeMatrixMulAdd"
    ),
    Effect.WRAPS: spirv_ops("IAdd ISub IMul ShiftLeftLogical SNegate"),
}


@cache
def ops_that(effects: Effect) -> frozenset[str]:
    """The names of the ops that have any of these effects."""
    return frozenset().union(*(names for effect, names in _COLUMNS.items() if effect in effects))


def accesses(name: str) -> tuple[Access, ...]:
    return _ACCESSES.get(name, ())
