"""Random edits of a SPIR-V binary, for the decoder's fuzzer and for comparing with spirv-val."""

from __future__ import annotations

import random
import struct

from spirv_mlir.binary.reader import read
from spirv_mlir.binary.words import HEADER_WORDS
from spirv_mlir.spec import khronos

EDGE_WORDS = (0, 1, 2, 3, 8, 16, 32, 64, 255, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)


def mutated(data: bytes, seed: int) -> bytes:
    """Edits whole instructions, as a change of random bytes seldom gets past the reader."""
    chance = random.Random(seed)
    words = list(struct.unpack_from(f"<{len(data) // 4}I", data))
    instructions, offset = [], HEADER_WORDS
    while offset < len(words):
        instructions.append(words[offset : offset + max(words[offset] >> 16, 1)])
        offset += len(instructions[-1])
    if len(instructions) < 4:
        return data
    for _ in range(chance.choice((1, 1, 1, 2, 3))):
        one, other = chance.sample(instructions, 2)
        alike = chance.choice([each for each in instructions if each[0] & 0xFFFF == one[0] & 0xFFFF])
        place, kind = chance.randrange(len(one)), chance.randrange(10)
        if kind < 4 and 0 < place < len(alike):
            one[place] = alike[place]
        elif kind < 6 and place:
            one[place] = chance.choice((*EDGE_WORDS, *other[1:] * 6, one[place] ^ 1))
        elif kind == 6:
            one[0] = chance.choice((other[0], one[0] ^ 1, chance.randrange(420)))
        elif kind == 7:
            one[1:] = one[1:-1] if place % 2 else [*one[1:], other[-1]]
        elif kind == 8:
            one[:], other[:] = other[:], one[:]
        else:
            one[:] = other if place % 2 else [0]
    body = [word for first, *rest in instructions for word in (len(rest) + 1 << 16 | first & 0xFFFF, *rest)]
    return struct.pack(f"<{HEADER_WORDS + len(body)}I", *words[:HEADER_WORDS], *body)


def slipped(data: bytes, seed: int) -> bytes:
    """Makes one slip such as a compiler might, which often leaves the binary well-formed or even valid."""
    chance = random.Random(seed)
    words = list(struct.unpack_from(f"<{len(data) // 4}I", data))
    instructions = [each for each in read(data).instructions if each.fact.category != "Debug"]
    # Each opcode is as likely as any other, or most slips would be in loads and decorations.
    name = chance.choice(sorted({each.name for each in instructions}))
    one = chance.choice([each for each in instructions if each.name == name])
    start, size = one.offset, words[one.offset] >> 16
    place, kind = start + size - 1 - chance.randrange(max(len(one.words), 1)), chance.randrange(8)
    defined = {each.result: each for each in instructions if each.result}
    if kind == 0 and not one.result:
        del words[start : start + size]
    elif kind == 1:
        kinds = [operand[:2] for operand in one.fact.operands]
        alike = [f for f in khronos.instructions().all() if [operand[:2] for operand in f.operands] == kinds]
        words[start] = size << 16 | chance.choice([f for f in alike if f.category == one.fact.category]).value
    elif kind < 4 and one.words:
        words[place] = chance.choice((chance.randrange(12), words[place] + 1, words[place] * 2)) % 2**32
    elif kind == 4 and one.type_id:
        types = [each for each in instructions if each.name.startswith("OpType") and each.result]
        words[start + 1] = chance.choice(types).result
    elif one.words and (old := defined.get(words[place])):
        earlier = (each for each in defined.values() if each.offset < max(start, old.offset + 40))
        words[place] = chance.choice(
            [each for each in earlier if bool(each.type_id) == bool(old.type_id)]
        ).result
    return struct.pack(f"<{len(words)}I", *words)
