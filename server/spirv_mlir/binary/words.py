"""Facts about the physical layout that the encoder and the decoder share."""

from __future__ import annotations

import struct
from functools import cache
from math import copysign, inf, nan

from spirv_mlir.ir.attributes import float_bits, float_value, signed
from spirv_mlir.ir.types import BF16, F16, F32, F64, FloatType, IntegerType
from spirv_mlir.spec import khronos

MAGIC = 0x07230203
HEADER_WORDS = 5
WORD = 0xFFFFFFFF
MAX_INSTRUCTION_WORDS = 0xFFFF

_E4M3, _E5M2 = FloatType("f8E4M3FN", 8), FloatType("f8E5M2", 8)
# The operands of each float type's OpTypeFloat: a width, and an encoding where it is not IEEE 754's.
FLOAT_OPERANDS: dict[FloatType, tuple[int, ...]] = {
    F16: (16,),
    F32: (32,),
    F64: (64,),
    BF16: (16, 0),
    _E4M3: (8, 4214),
    _E5M2: (8, 4215),
}
FLOAT_TYPES = {operands: type_ for type_, operands in FLOAT_OPERANDS.items()}
# A struct that is pointed to in one of these is a `Block` without saying so.
BLOCK_STORAGE = frozenset({"StorageBuffer", "Uniform", "PushConstant", "PhysicalStorageBuffer"})
HANDLE_TYPES = {"sampler": "OpTypeSampler", "named_barrier": "OpTypeNamedBarrier"}
# The argument attribute that lists a parameter's FuncParamAttr decorations, and the attribute of each.
PARAMETER_ATTRIBUTES, PARAMETER_ATTRIBUTE = "spirv.func_param_attr", "function_parameter_attribute"
# Decorations that may repeat, written as a list: each one's attribute and the enum of its second operand.
CACHE_CONTROLS = {
    "CacheControlLoadINTEL": ("spirv.cache_control_load_intel", "load_cache_control"),
    "CacheControlStoreINTEL": ("spirv.cache_control_store_intel", "store_cache_control"),
}


@cache
def opcode(name: str) -> int:
    fact = khronos.instructions().get(name)
    assert fact, name
    return fact.value


def string_words(text: str) -> tuple[int, ...]:
    data = text.encode("utf-8", "surrogateescape")
    count = len(data) // 4 + 1
    return struct.unpack(f"<{count}I", data.ljust(4 * count, b"\0"))


@cache
def _float8_values(type_: FloatType) -> list[float]:
    """What the codes from 0 to 127 stand for. The other half are their negatives."""
    if type_ is _E5M2:
        return [float_value(code << 8, F16) for code in range(128)]
    return [float_value(code << 7, F16) * 256 for code in range(127)] + [nan]


def _float8_code(value: float, type_: FloatType) -> int:
    values = _float8_values(type_)
    finite = [code for code in range(128) if values[code] < inf]
    largest, below = values[finite[-1]], values[finite[-2]]
    if value != value:
        code = 127
    elif abs(value) > largest + (largest - below) / 2:
        code = finite[-1] + 1
    else:
        code = min(finite, key=lambda code: (abs(values[code] - abs(value)), code & 1))
    return code | (128 if copysign(1, value) < 0 else 0)


def number_words(value: int, type_: IntegerType | FloatType) -> tuple[int, ...]:
    """An integer, or a float's bits, low word first. Only a signed type is sign-extended."""
    if isinstance(type_, IntegerType):
        value = signed(value, type_) if type_.sign == "s" else value & (1 << type_.width) - 1
    elif type_.width == 8 and value > 255:
        # Attributes hold an 8-bit float as an f64.
        value = _float8_code(float_value(value, type_), type_)
    if type_.width <= 32:
        return (value & WORD,)
    return tuple(value >> shift & WORD for shift in range(0, type_.width, 32))


def number_value(words: tuple[int, ...], type_: IntegerType | FloatType) -> int:
    """The inverse of `number_words`."""
    bits = sum(word << 32 * index for index, word in enumerate(words)) & (1 << type_.width) - 1
    if isinstance(type_, IntegerType):
        return signed(bits, type_)
    if type_.width == 8 and (size := _float8_values(type_)[bits & 127]) < inf:
        return float_bits(-size if bits & 128 else size, type_)
    return bits
