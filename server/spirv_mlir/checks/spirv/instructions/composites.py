"""Building composites, taking them apart and copying them, at run time and as constants."""

from __future__ import annotations

from spirv_mlir.analysis.requirements.needs import Profile
from spirv_mlir.checks.spirv.instructions.rule import Faults, rule
from spirv_mlir.checks.spirv.instructions.signatures import agree
from spirv_mlir.ir.instructions import COOPERATIVE_MATRICES, VECTORS, Instruction
from spirv_mlir.text.wording import counted

_CODE = "disallowed-operand"
_MAX_INDICES = 255
_UNDEFINED_COMPONENT = 0xFFFFFFFF
_COMPOSITES = (*VECTORS, *COOPERATIVE_MATRICES, "OpTypeMatrix", "OpTypeArray", "OpTypeStruct")
_HAVE_NULL = frozenset({
    *_COMPOSITES, "OpTypeBool", "OpTypeInt", "OpTypeFloat", "OpTypeEvent", "OpTypeDeviceEvent",
    "OpTypeReserveId", "OpTypeQueue", "OpTypePointer", "OpTypeUntypedPointerKHR", "OpTypeTensorARM", "",
})  # fmt: skip


@rule(
    _CODE,
    """CompositeConstruct ConstantComposite SpecConstantComposite CompositeConstructReplicateEXT
    ConstantCompositeReplicateEXT SpecConstantCompositeReplicateEXT""",
)
def constituents(instruction: Instruction, profile: Profile) -> Faults:
    result, given = instruction.type, [each.type for each in instruction.ids]
    if result.name == "OpTypeTensorARM" or profile.has("LongCompositesINTEL"):
        return
    if result.name not in _COMPOSITES:
        yield f"`{instruction}` gives a composite, not `{result}`"
    count: int | None = len(given)
    if instruction.name.endswith("ReplicateEXT"):
        given, count = given * (len(result.ids) if result.name == "OpTypeStruct" else 1), None
    elif instruction.name == "OpCompositeConstruct" and result.name in VECTORS:
        if len(given) < 2 and not profile.has("LongVectorEXT", "CooperativeVectorNV"):
            yield f"`{instruction}` builds a vector from at least two constituents; use the one itself"
        lanes = [each.lanes for each in given]
        count = None if None in lanes else sum(filter(None, lanes))
        given = [each.element if each.name in VECTORS else each for each in given]
    wanted = 1 if result.name in COOPERATIVE_MATRICES else result.count
    if not agree(count, wanted):
        yield f"`{result}` has {counted(wanted or 0, 'part')}, but `{instruction}` gives it {count}"
    for index, each in enumerate(given):
        if not each.is_same(result.part(index)):
            yield f"constituent {index + 1} must be `{result.part(index)}`, not `{each}`"


@rule(_CODE, lambda name: "ConstantComposite" in name)
def constant_constituents(constant: Instruction, profile: Profile) -> Faults:
    for each in constant.ids:
        if each.is_computed and each.name not in ("OpUndef", "OpPoisonKHR"):
            yield f"`{constant}` is made of constants, not of the result of an `{each.name}`"
        if each.name.startswith("OpSpec") and not constant.name.startswith("OpSpec"):
            yield f"`{constant}` cannot hold a specialization constant"


@rule(_CODE, "ConstantNull")
def null_value(constant: Instruction, profile: Profile) -> Faults:
    for part in constant.type.stored():
        if part.name not in _HAVE_NULL or part.storage == "PhysicalStorageBuffer":
            yield f"`{part}` has no null value"


@rule(_CODE, "ConstantDataKHR SpecConstantDataKHR")
def constant_data(constant: Instruction, profile: Profile) -> Faults:
    array = constant.type
    if array.element.name != "OpTypeInt":
        yield f"`{constant}` gives an array of integers, not `{array}`"
    words = None if array.count is None else (array.count * array.element.width + 31) // 32
    if not constant.literals or not agree(words, len(constant.literals)):
        yield f"`{array}` takes {counted(words or 1, 'word')} of data, not {len(constant.literals)}"


@rule(_CODE, "Undef CopyObject Phi PoisonKHR FreezeKHR")
def has_a_value(instruction: Instruction, profile: Profile) -> Faults:
    if instruction.type.name == "OpTypeVoid":
        yield f"`{instruction}` must give a value, and the void type has none"


@rule(_CODE, "CompositeExtract CompositeInsert")
def reached_part(instruction: Instruction, profile: Profile) -> Faults:
    inserts = instruction.name == "OpCompositeInsert"
    reached = instruction.id(inserts).type
    if not 0 < len(instruction.literals) <= _MAX_INDICES:
        yield f"`{instruction}` takes from 1 to {_MAX_INDICES} indices"
    for index in instruction.literals:
        if reached.name not in (*_COMPOSITES, "OpTypeRuntimeArray", ""):
            yield f"`{instruction}` has an index into `{reached}`, which has no parts"
        if reached.count is not None and index >= reached.count:
            yield f"`{reached}` has no part {index}"
        reached = reached.part(index)
    given = instruction.id(0).type if inserts else instruction.type
    if not given.is_same(reached):
        yield f"the indices of `{instruction}` reach `{reached}`, not `{given}`"


@rule(_CODE, "VectorShuffle")
def shuffled_components(shuffle: Instruction, profile: Profile) -> Faults:
    first, second = shuffle.id(0).type.count, shuffle.id(1).type.count
    if not agree(len(shuffle.literals), shuffle.type.count):
        yield f"`{shuffle}` picks {counted(len(shuffle.literals), 'component')} for `{shuffle.type}`"
    for index in shuffle.literals if first and second else ():
        if (first or 0) + (second or 0) <= index != _UNDEFINED_COMPONENT:
            yield f"the two vectors of `{shuffle}` have no component {index}"


def match_logically(first: Instruction, second: Instruction) -> bool:
    """Whether two types differ at most in the decorations of their arrays and structs."""
    pairs, seen = [(first, second)], set()
    for one, other in pairs:
        if one.is_same(other) or (one, other) in seen:
            continue
        seen.add((one, other))
        if (
            one.name != other.name
            or one.name not in ("OpTypeArray", "OpTypeStruct")
            or one.count != other.count
        ):
            return False
        pairs += zip(one.ids, other.ids) if one.name == "OpTypeStruct" else [(one.element, other.element)]
    return True


@rule(_CODE, "CopyLogical")
def logical_copy(copy: Instruction, profile: Profile) -> Faults:
    source = copy.id(0).type
    if source is copy.type:
        yield f"`{copy}` must change the type; use `OpCopyObject`"
    if not match_logically(source, copy.type):
        yield f"`{copy}` needs types with the same parts, unlike `{source}` and `{copy.type}`"


@rule(_CODE, "AbortKHR")
def abort_message(abort: Instruction, profile: Profile) -> Faults:
    if not match_logically(abort.id(0), abort.id(1).type):
        yield f"the message is `{abort.id(1).type}`, whose parts are not those of `{abort.id(0)}`"


@rule(_CODE, "CooperativeMatrixLengthKHR")
def matrix_length(length: Instruction, profile: Profile) -> Faults:
    if length.id(0).name != "OpTypeCooperativeMatrixKHR":
        yield f"`{length}` measures a cooperative matrix, not `{length.id(0)}`"
