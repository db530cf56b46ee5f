"""Tells whether two lanes store different values, where neither value is known.

Each gets a fingerprint: sums and products are worked out with an arbitrary number for each element of a
buffer, so that `a + b - a` and `b` agree. An op that maps many inputs to one result, such as a comparison or
a maximum, may well give two lanes the same. It has no fingerprint, and nothing is said.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import prod

from spirv_mlir.kernel.lanes.numbers import Number
from spirv_mlir.kernel.walk.values import INPUT, LATER, Data, Sources, State, number_at, part_of
from spirv_mlir.spec.ops import spirv_ops

_MAX_TRACED = 20_000
_PRIME = (1 << 61) - 1
_SUMS = spirv_ops("IAdd FAdd GroupNonUniformIAdd GroupNonUniformFAdd")
_DIFFERENCES, _PRODUCTS = spirv_ops("ISub FSub"), spirv_ops("IMul FMul")
_NEGATIONS, _FUSED = spirv_ops("SNegate FNegate"), spirv_ops("GL.Fma CL.fma")
_COPIES = spirv_ops("ConvertSToF ConvertUToF FConvert Bitcast")
# Other inputs give these another result.
_SCRAMBLERS = {
    INPUT,
    LATER,
    *spirv_ops("FDiv Not GL.Exp GL.Log GL.Sqrt GL.InverseSqrt CL.exp CL.log CL.sqrt"),
}


def _of_real(real: float) -> int:
    numerator, denominator = real.as_integer_ratio()
    return numerator * pow(denominator, -1, _PRIME) % _PRIME


def _combined(label: Hashable, sources: list[int | None]) -> int | None:
    known = [source for source in sources if source is not None]
    if len(known) < len(sources) or not known:
        return None
    if label is None or label in _COPIES:
        return known[0]
    if label in _SUMS:
        return sum(known) % _PRIME
    if label in _DIFFERENCES or label in _NEGATIONS:
        return (sum(known[:-1]) - known[-1]) % _PRIME
    if label in _PRODUCTS:
        return prod(known) % _PRIME
    if label in _FUSED:
        return (prod(known[:-1]) + known[-1]) % _PRIME
    if label == "spirv.FDiv" and known[0] == 0:
        return 0
    # A number labels a part of a composite.
    return hash((label, *known)) % _PRIME if label in _SCRAMBLERS or isinstance(label, int) else None


class Identities:
    def __init__(self) -> None:
        self._found: dict[tuple[Data, int], int | None] = {}

    def differ(self, first: State, first_lane: int, second: State, second_lane: int) -> bool:
        if isinstance(first, list) or isinstance(second, list):
            parts = range(max([len(each) for each in (first, second) if isinstance(each, list)]))
            return any(
                self.differ(part_of(first, n), first_lane, part_of(second, n), second_lane) for n in parts
            )
        a, b = self._traced(first, first_lane), self._traced(second, second_lane)
        return a is not None and b is not None and a != b

    def _traced(self, root: State, root_lane: int) -> int | None:
        found = self._found
        stack: list[tuple[State, int, Sources]] = [(root, root_lane, None)]
        while stack and len(found) < _MAX_TRACED:
            state, lane, sources = stack.pop()
            if not isinstance(state, Data) or (state, lane) in found:
                continue
            if state.reals:
                found[state, lane] = _of_real(state.reals[lane % len(state.reals)])
            elif sources is not None:
                found[state, lane] = _combined(state.label, [self._known(*source) for source in sources])
            elif sources := _sources_of(state, lane):
                stack += [(state, lane, sources), *[(each, at, None) for each, at in sources]]
            else:
                found[state, lane] = None
        return self._known(root, root_lane)

    def _known(self, state: State, lane: int) -> int | None:
        if isinstance(state, Number):
            return number_at(state, lane) % _PRIME
        return self._found.get((state, lane)) if isinstance(state, Data) else None


def _sources_of(data: Data, lane: int) -> Sources:
    given = data.sources
    if given is None or callable(given):
        return given(lane) if given else None
    return [(each, lane) for each in given]
