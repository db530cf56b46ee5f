"""What a user asks to stop at: a line or some bytes, with a condition, a count of hits, or a message."""

from __future__ import annotations

import operator
import re
from array import array
from bisect import bisect_left
from collections.abc import Callable, Sequence

from spirv_mlir.execute.debugging.inspecting import Frame
from spirv_mlir.execute.debugging.lines import Point
from spirv_mlir.kernel.launch.conditions import Expression, parse_condition
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.observers.watching import Watched

_HIT_COUNT = re.compile(r"\s*(==?|>=?|<=?|%)?\s*([0-9]{1,18})\s*")
_HIT_TESTS: dict[str, Callable[[int, int], bool]] = {
    "=": operator.eq,
    "==": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "%": lambda hit, every: hit % every == 0,
}
_FIELD = re.compile(r"\{([^{}]+)\}")


class HitCount:
    """Hits count from the start of the launch, so the third is the same one from either direction."""

    def __init__(self, text: str) -> None:
        if not (match := _HIT_COUNT.fullmatch(text)) or (match[1] == "%" and not int(match[2])):
            raise Refusal("write a hit count as `3`, `>= 3` or `% 3`")
        self._test, self._number = _HIT_TESTS[match[1] or "=="], int(match[2])
        # The clock of each hit, and the clock up to which none is missing.
        self._hits, self.counted_until = array("q"), 0

    def is_met_at(self, clock: int) -> bool:
        if not self._hits or self._hits[-1] < clock:
            self._hits.append(clock)
        return self._test(bisect_left(self._hits, clock) + 1, self._number)

    def forget(self) -> None:
        self._hits, self.counted_until = array("q"), 0


class Breakpoint:
    """It is at `points`, or on the bytes that are `watched`. Raises `Refusal` for a text that is wrong."""

    def __init__(
        self,
        number: int,
        points: Sequence[Point] = (),
        watched: Watched | None = None,
        condition: str = "",
        hit_count: str = "",
        message: str = "",
    ) -> None:
        self.number, self.points, self.watched = number, points, watched
        self.condition = parse_condition(condition) if condition.strip() else None
        self.hit_count = HitCount(hit_count) if hit_count.strip() else None
        # A log point's text, by turns as it stands and from an expression.
        self.message: list[str | Expression] = [
            parse_condition(piece).expression if index % 2 else piece
            for index, piece in enumerate(_FIELD.split(message) if message else ())
        ]

    def logged(self, frame: Frame) -> str:
        def text(piece: str | Expression) -> str:
            try:
                value = piece if isinstance(piece, str) else frame.evaluate(piece, "")
            except Refusal as refusal:
                return f"<{refusal}>"
            return value if isinstance(value, str) else frame.text(value)

        return "".join(map(text, self.message))
