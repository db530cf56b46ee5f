"""The instruction that an op stands for, whether in the dialect's spelling or in the regular one."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, lru_cache
from weakref import WeakValueDictionary

from spirv_mlir.ir import types as ir
from spirv_mlir.ir.attributes import (
    ArrayAttr,
    Attr,
    DenseAttr,
    EnumAttr,
    IntegerAttr,
    KeywordAttr,
    SymbolRefAttr,
    TypeAttr,
    signed,
    type_of,
)
from spirv_mlir.ir.forms import Form, function_type
from spirv_mlir.ir.instructions import UNKNOWN, Choice, Instruction, case_names
from spirv_mlir.ir.ops import Op, Value
from spirv_mlir.ir.queries import form_query
from spirv_mlir.ir.regular import filled
from spirv_mlir.spec import khronos
from spirv_mlir.spec.decorations import decoration
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.spec.enums import enum
from spirv_mlir.spec.ops import OpSpec, instruction_fields
from spirv_mlir.spec.regular import EXTENDED, PREFIXES, parts
from spirv_mlir.text.statement import Span

_ENCODINGS = {"bf16": "BFloat16KHR", "f8E4M3FN": "Float8E4M3EXT", "f8E5M2": "Float8E5M2EXT"}
_HANDLES = {"sampler": "OpTypeSampler", "named_barrier": "OpTypeNamedBarrier"}
_IMAGE_NUMBERS = ("ImageDepthInfo", "ImageArrayedInfo", "ImageSamplingInfo", "ImageSamplerUseInfo")
_NAMES = {"spirv.GlobalVariable": "OpVariable", "spirv.func": "OpFunction"}
# Their rows do not list their instructions' operands.
_IRREGULAR = ("OpConstant", "OpSpecConstant", "OpGraph", "OpEntryPoint", "OpExecutionMode")
# Types that a binary declares once, such as `i32` and `ui32`, are one object.
_declared: WeakValueDictionary[Hashable, Instruction] = WeakValueDictionary()


class Spelled(Instruction):
    """The instruction of an op. `spans` says where each of its operands is written."""

    def __init__(self, name: str, type_: Instruction, form: Form) -> None:
        super().__init__(name, type_, form.name)
        self.spans: dict[Instruction | Choice, Span] = {}
        # False if an operand has a type that is unknown or no SPIR-V type, so that no rule can judge it.
        self.is_known = True


def _case(kind: str, name: str) -> Choice:
    fact = enum(kind).fact(name)
    return Choice(enum(kind).khronos_kind, [fact.name] if fact else [])


@lru_cache(maxsize=4096)
def _constant(type_: Instruction, value: int | None, symbol: str = "") -> Instruction:
    constant = Instruction("OpSpecConstant" if symbol else "OpConstant", type_)
    constant.value = value
    return constant


def _number(value: int | None) -> Instruction:
    return _constant(declared_type(ir.I32), value)


def _type_decorations(written: Iterable[ir.TypeDecoration]) -> list[Choice]:
    found = []
    for name, value in written:
        found.append(choice := _case("Decoration", name))
        choice.literals[choice.name] = [value] if isinstance(value, int) else []
    return found


def _declare(
    type_: ir.Type,
    name: str,
    ids: Sequence[Instruction] = (),
    literals: Sequence[int] = (),
    choices: Sequence[Choice] = (),
    variant: Hashable = None,
) -> Instruction:
    operands = (each if each.is_type else (each.name, each.value, each.spelling) for each in ids)
    key = (name, *operands, *literals, *(each.name for each in choices), variant or None)
    if (found := _declared.get(key)) is None:
        found = Instruction(name, spelling=type_)
        found.ids, found.literals, found.choices = list(ids), list(literals), list(choices)
        found.is_vague = any(each.is_vague for each in ids)
        if stride := getattr(type_, "stride", 0):
            found.decorations = _type_decorations([ir.TypeDecoration("ArrayStride", stride)])
        else:
            found.decorations = _type_decorations(getattr(type_, "decorations", ()))
        if isinstance(type_, ir.StructType):
            found.member_decorations = {
                index: _type_decorations(
                    [ir.TypeDecoration("Offset", offset)] * (offset is not None) + list(written)
                )
                for index, (_, offset, written) in enumerate(type_.written or ())
            }
        found = _declared.setdefault(key, found)
    return found


def _symbolic(symbol: str) -> Instruction:
    """A type cannot look its symbols up, so they pass for specialization constants."""
    return Instruction("OpSpecConstant", declared_type(ir.I32), f"@{symbol}")


def _regular_type(type_: ir.KhronosType) -> Instruction:
    fact = khronos.instructions().get(type_.name)
    if fact is None or len(type_.operands) < sum(not part.quantifier for part in parts(fact)):
        return UNKNOWN
    kinds = [part.kind for part in parts(fact)]
    ids, literals, choices = [], [], []
    for kind, value in zip(kinds + kinds[-1:] * len(type_.operands), type_.operands):
        if kind.startswith("Id"):
            is_symbol = isinstance(value, SymbolRefAttr)
            ids.append(_symbolic(str(value)[1:]) if is_symbol else _of_attribute(value, None))
        elif isinstance(value, KeywordAttr):
            choices.append(_case(kind, value.value))
        else:
            literals.append(value if isinstance(value, int) else hash(str(value)))
    if len(literals) < kinds.count("LiteralInteger"):
        return UNKNOWN
    return _declare(type_, fact.name, ids, literals, choices, type_.decorations)


@lru_cache(maxsize=4096)
def declared_type(type_: ir.Type) -> Instruction:
    """`UNKNOWN` for a type that SPIR-V lacks, and for a struct's mention of itself."""
    if isinstance(type_, ir.KhronosType):
        return _regular_type(type_)
    inner = [declared_type(child) for child in type_.children]
    match type_:
        case ir.IntegerType(width=1):
            return _declare(type_, "OpTypeBool")
        case ir.IntegerType(width=8 | 16 | 32 | 64):
            return _declare(type_, "OpTypeInt", (), (type_.width, int(type_.sign == "s")))
        case ir.FloatType() if type_.name in ("f16", "f32", "f64", *_ENCODINGS):
            encoding = [Choice("FPEncoding", [_ENCODINGS[type_.name]])] if type_.name in _ENCODINGS else []
            return _declare(type_, "OpTypeFloat", (), (type_.width,), encoding)
        case ir.VectorType(shape=(count,), scalable=()) if count > 1 and inner[0] is not UNKNOWN:
            return _declare(type_, "OpTypeVector", inner, (count,))
        case ir.MatrixType():
            return _declare(type_, "OpTypeMatrix", inner, (type_.count,))
        case ir.ArrayType():
            length = _symbolic(type_.length) if type_.length else _number(type_.count)
            return _declare(type_, "OpTypeArray", [*inner, length], variant=type_.stride)
        case ir.RuntimeArrayType():
            return _declare(type_, "OpTypeRuntimeArray", inner, variant=type_.stride)
        case ir.PointerType():
            storage = _case("StorageClass", type_.storage)
            return _declare(type_, "OpTypePointer", inner, (), [storage], type_.stride)
        case ir.StructType() if type_.written is not None:
            layout = (type_.name, type_.decorations, *(member[1:] for member in type_.written))
            return _declare(type_, "OpTypeStruct", inner, variant=layout)
        case ir.CooperativeMatrixType():
            scope = enum("Scope").value_of(type_.scope)
            use = enum("CooperativeMatrixUseKHR").value_of(type_.use)
            numbers = map(_number, (scope, type_.rows, type_.columns, use))
            return _declare(type_, "OpTypeCooperativeMatrixKHR", [*inner, *numbers])
        case ir.ImageType():
            cases = (type_.depth_info, type_.arrayed, type_.sampling, type_.sampler_use)
            literals = [enum(kind).value_of(case) or 0 for kind, case in zip(_IMAGE_NUMBERS, cases)]
            choices = [_case("Dim", type_.dim), _case("ImageFormat", type_.format)]
            return _declare(type_, "OpTypeImage", inner, literals, choices)
        case ir.SampledImageType():
            return _declare(type_, "OpTypeSampledImage", inner)
        case ir.HandleType():
            return _declare(type_, _HANDLES[type_.name])
        case ir.ArmTensorType():
            return _declare(type_, "OpTypeTensorARM", inner, variant=(type_.shape,))
        case ir.FunctionType() if len(type_.results) < 2:
            result = declared_type(type_.results[0] if type_.results else ir.NONE)
            return _declare(type_, "OpTypeFunction", [result, *inner[: len(type_.inputs)]])
    return _declare(type_, "OpTypeVoid") if type_ is ir.NONE else UNKNOWN


@cache
def _spec_name(spec: OpSpec) -> str:
    fact = spec.instruction
    return PREFIXES[spec.instruction_set].removeprefix("spirv.") + fact.name if fact else ""


def instruction_name(form: Form) -> str:
    """Empty for an op that is no instruction."""
    return _NAMES.get(form.name) or _spec_name(form.spec) if form.spec else ""


def _with_value(constant: Instruction, written: Attr | None) -> Instruction:
    type_ = type_of(written)
    if isinstance(written, IntegerAttr) and isinstance(type_, ir.IntegerType):
        constant.value = signed(written.value, type_) if type_.sign == "s" else written.value % 2**type_.width
    elif isinstance(written, DenseAttr) and written.values and not any(written.values):
        constant.name = "OpConstantNull"
    return constant


def result_type(form: Form) -> Instruction:
    if signature := function_type(form):
        return declared_type(signature.results[0] if signature.results else ir.NONE)
    if form.result_types or form.symbol is None:
        return declared_type(form.result_types[0] if form.result_types else ir.NONE)
    written = form.get("type", TypeAttr)
    return declared_type(written.value if written else type_of(form.attr("default_value")) or ir.UNKNOWN)


def _of_symbol(definition: Op | None) -> Instruction:
    if definition is None or definition.form.spec is None:
        return Instruction("", UNKNOWN)
    form = definition.form
    name = instruction_name(form)
    is_operation = not name.startswith(("OpConstant", "OpSpec", "OpUndef", "OpPoison", "OpFunction", "OpExt"))
    found = Instruction("OpSpecConstantOp" if is_operation and "Variable" not in name else name)
    found.type = result_type(form)
    if signature := function_type(form):
        found.ids = [declared_type(signature)]
    elif name in ("OpConstant", "OpConstantNull"):
        # Its number is not at hand, and a rule must not take it for one that can be specialized.
        found.name = "" if name == "OpConstant" else name
        found.value = 0 if name == "OpConstantNull" and found.type.name == "OpTypeInt" else None
    elif "Variable" in name:
        found.choices = found.type.choices
        data = form.get("data_type", TypeAttr)
        found.ids = [declared_type(data.value)] if data else []
    return found


def _of_attribute(written: object, user: Op | None) -> Instruction:
    if isinstance(written, (ir.Type, TypeAttr)):
        return declared_type(written.value if isinstance(written, TypeAttr) else written)
    if isinstance(written, SymbolRefAttr):
        return _of_symbol(user.lookup(written) if user else None)
    if isinstance(written, EnumAttr):
        constant = Instruction("OpConstant", declared_type(ir.I32))
        constant.value = written.value
        return constant
    if isinstance(written, Attr) and (type_ := type_of(written)):
        return _with_value(Instruction("OpConstant", declared_type(type_)), written)
    return Instruction("", UNKNOWN)


def _of_value(value: Value | None, type_: Instruction) -> Instruction:
    if value is None or value.type is ir.UNKNOWN:
        return Instruction("", type_)
    if (source := value.op) is None:
        # Only a function's entry block has arguments that no branch fills.
        return Instruction(
            "OpFunctionParameter" if value.block.region.blocks[0] is value.block else "OpPhi", type_
        )
    if source.name == "spirv.Constant":
        return _with_value(Instruction("OpConstant", type_), source.form.attr("value"))
    special = {"spirv.mlir.addressof": "OpVariable", "spirv.SpecConstantOperation": "OpSpecConstantOp"}
    return Instruction(special.get(source.name) or instruction_name(source.form), type_)


class _Builder:
    def __init__(self, form: Form, op: Op | None, name: str) -> None:
        self.form, self.op = form, op
        self.instruction = Spelled(name, result_type(form), form)
        self.instruction.is_known = self.instruction.type is not UNKNOWN

    def operand(self, index: int) -> Instruction:
        form = self.form
        if index >= len(form.operand_types):
            return self._placed(UNKNOWN, form.name_span)
        value = self.op.operands[index] if self.op else None
        return self._placed(_of_value(value, declared_type(form.operand_types[index])), form.uses[index].span)

    def attribute(self, name: str, written: Attr | None) -> Instruction:
        return self._placed(_of_attribute(written, self.op), self.form.attr_span(name))

    def _placed(self, operand: Instruction, span: Span) -> Instruction:
        self.instruction.spans[operand] = span
        self.instruction.is_known &= operand.is_type or operand.type is not UNKNOWN
        return operand

    def choice(self, name: str, written: EnumAttr) -> Choice:
        kind = enum(written.kind).khronos_kind
        self.instruction.choices.append(choice := Choice(kind, case_names(kind, written.value)))
        self.instruction.spans[choice] = self.form.attr_span(name)
        return choice

    def literals(self, written: Attr | None) -> list[int]:
        items = written.items if isinstance(written, ArrayAttr) else [written]
        return [item.value % 2**32 for item in items if isinstance(item, IntegerAttr)]

    def hand_out(self, choice: Choice, ids: list[Instruction], literals: list[int]) -> None:
        """Gives each case the operands that it takes. Surplus ids go to the case without a name."""
        for name in choice.names:
            fact = khronos.enumerants(choice.kind).get(name)
            for operand in fact.operands if fact else ():
                if operand.kind.startswith("Id") and ids:
                    choice.ids.setdefault(name, []).append(ids.pop(0))
                elif not operand.kind.startswith("Id") and literals:
                    choice.literals.setdefault(name, []).append(literals.pop(0))
        if ids:
            choice.ids[""] = ids

    def regular(self) -> None:
        instruction = self.instruction
        following: dict[str, tuple[Choice, list[Instruction], list[int]]] = {}
        for name, kind, value in filled(self.form):
            ids, literals = instruction.ids, instruction.literals
            if (owner := name.rpartition("_")[0]) in following:
                _, ids, literals = following[owner]
            if kind.startswith("Id"):
                ids.append(self.operand(value) if isinstance(value, int) else self.attribute(name, value))
            elif isinstance(value, EnumAttr):
                following[name] = self.choice(name, value), [], []
            elif not isinstance(value, int):
                literals += self.literals(value)
        for choice, ids, literals in following.values():
            self.hand_out(choice, ids, literals)

    def dialect(self, spec: OpSpec) -> None:
        form, instruction = self.form, self.instruction
        for field, kind in instruction_fields(spec):
            written = form.attr(field.name)
            if not field.is_attribute:
                operands = [self.operand(index) for index in form.groups.get(field.name, ())]
                if field.name == "operand_arguments" and instruction.choices:
                    self.hand_out(instruction.choices[-1], operands, [])
                else:
                    instruction.ids += operands
            elif written is None or field.constraint == "dictionaries":
                continue
            elif field.constraint == "alignment" and instruction.choices:
                self.hand_out(instruction.choices[-1], [], self.literals(written))
            elif kind.startswith("Id"):
                instruction.ids.append(self.attribute(field.name, written))
            elif isinstance(written, EnumAttr):
                if field.name == "source_memory_access" and not instruction.choices:
                    instruction.choices.append(Choice(kind, ()))
                self.choice(field.name, written)
            else:
                instruction.literals += self.literals(written)

    def global_variable(self) -> None:
        self.instruction.choices = self.instruction.type.choices
        if self.op and (initializer := self.form.attr("initializer")):
            self.instruction.ids.append(self.attribute("initializer", initializer))


def _build(form: Form, op: Op | None) -> Spelled | None:
    spec, name = form.spec, instruction_name(form)
    if spec is None or not name or name in EXTENDED:
        return None
    if form.name in ops_that(Effect.BRANCHES):
        return _phi(form)
    if not spec.regular and name.startswith(_IRREGULAR):
        return None
    builder = _Builder(form, op, name)
    if spec.regular:
        builder.regular()
    elif form.name == "spirv.GlobalVariable":
        builder.global_variable()
    elif form.name != "spirv.func":
        builder.dialect(spec)
    if op and name.startswith("OpReturn") and function_type(op.unit.form):
        builder.instruction.returned = result_type(op.unit.form)
    elif "Variable" in name:
        facts = (decoration(entry) for entry in form.entries)
        builder.instruction.decorations = [Choice("Decoration", [fact.name]) for fact in facts if fact]
    return builder.instruction


def _phi(branch: Form) -> Spelled | None:
    """A branch stands for the `OpPhi` of the first pointer or handle that it passes; others have no rules."""
    for use, written in zip(branch.uses, branch.operand_types):
        if isinstance(written, (ir.PointerType, ir.ImageType, ir.SampledImageType, ir.HandleType)):
            type_ = declared_type(written)
            if not type_.is_pointer or type_.is_logical_pointer:
                phi = Spelled("OpPhi", type_, branch)
                phi.spans[type_] = use.span
                return phi
    return None


@form_query
def instruction_of(form: Form) -> Spelled | None:
    """As far as the op's own text says: its operands have types, but no definitions."""
    return _build(form, None)


def instruction_at(op: Op) -> Spelled | None:
    """Also with what defines each operand and symbol, though not with the operands of those."""
    return _build(op.form, op)
