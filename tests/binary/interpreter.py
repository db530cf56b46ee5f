"""Runs the binaries of programs.py, so that two can be compared with no driver's translation in between."""

import operator

from spirv_mlir.binary.reader import read

_ARITHMETIC = {
    "OpIAdd": operator.add, "OpISub": operator.sub, "OpIMul": operator.mul, "OpUMod": operator.mod,
    "OpShiftRightLogical": operator.rshift, "OpBitwiseXor": operator.xor, "OpIEqual": operator.eq,
    "OpINotEqual": operator.ne, "OpULessThan": operator.lt, "OpUGreaterThan": operator.gt,
    "OpLogicalAnd": operator.and_, "OpLogicalOr": operator.or_, "OpLogicalNot": lambda a: a ^ 1,
    "OpSelect": lambda condition, a, b: (b, a)[condition], "OpBitcast": operator.pos,
}  # fmt: skip
_CONSTANTS = {"OpConstantTrue": 1, "OpConstantFalse": 0, "OpConstantNull": 0}
_MAX_STEPS = 1_000_000


class Program:
    """A pointer is a list of one item. An undefined value is None, on which any arithmetic or branch fails."""

    def __init__(self, data):
        self.code = read(data).instructions
        self.places = {each.result: place for place, each in enumerate(self.code)}
        self.entry = next(each.words[1] for each in self.code if each.name == "OpEntryPoint")
        self.constants = {
            each.result: each.words[0] if each.name == "OpConstant" else _CONSTANTS.get(each.name)
            for each in self.code
        }

    def run(self, invocation, value):
        """What the invocation leaves in its element of the buffer."""
        self.invocation, self.element = [invocation], [value]
        self._call(self.entry, [])
        return self.element[0]

    def _call(self, function, arguments):
        values, place, label, before = dict(self.constants), self.places[function], None, None
        for _ in range(_MAX_STEPS):
            place += 1
            _, fact, _, result, words = self.code[place][:5]
            name = fact.name
            if name in _ARITHMETIC:
                operands = [values[word] for word in words]
                answer = _ARITHMETIC[name](*operands)
                values[result] = answer and answer & 0xFFFFFFFF
            elif name == "OpLabel":
                before, label, earlier = label, result, dict(values)
            elif name == "OpPhi":
                values[result] = earlier[dict(zip(words[1::2], words[::2]))[before]]
            elif name == "OpBranch":
                place = self.places[words[0]] - 1
            elif name == "OpBranchConditional":
                place = self.places[(words[2], words[1])[values[words[0]]]] - 1
            elif name == "OpSwitch":
                place = self.places[dict(zip(words[2::2], words[3::2])).get(+values[words[0]], words[1])] - 1
            elif name == "OpFunctionParameter":
                values[result] = arguments.pop(0)
            elif name == "OpVariable":
                values[result] = [values[words[1]] if words[1:] else None]
            elif name == "OpAccessChain":
                values[result] = self.element if len(words) == 3 else self.invocation
            elif name == "OpLoad":
                values[result] = values[words[0]][0]
            elif name == "OpStore":
                values[words[0]][0] = values[words[1]]
            elif name == "OpFunctionCall":
                values[result] = self._call(words[0], [values[word] for word in words[1:]])
            elif name in ("OpReturn", "OpReturnValue"):
                return values[words[0]] if words else None
            else:
                assert name in ("OpSelectionMerge", "OpLoopMerge", "OpUndef"), name
        raise AssertionError("the program does not end")
