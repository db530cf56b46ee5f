"""Answers the requests that set breakpoints."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count

from spirv_mlir.dap.arguments import Arguments
from spirv_mlir.dap.connection import Connection, Json
from spirv_mlir.dap.sources import Sources
from spirv_mlir.dap.state import State
from spirv_mlir.execute.debugging.breakpoints import Breakpoint
from spirv_mlir.execute.debugging.debugger import Debugger
from spirv_mlir.execute.debugging.lines import Point
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.observers.watching import Watched

HAZARDS = "hazards"
_ACCESS_TYPES = {"write": (False, True), "read": (True, False), "readWrite": (True, True)}


class Breakpoints:
    """A client may set some before its launch. They are then placed, and announced, by `attach`."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._numbers = connection, count(1)
        self._attached: tuple[Debugger, Sources] | None = None
        self._early: dict[str, tuple[Arguments, list[int]]] = {}
        self._stops_at_hazards = True
        # By file, and under None those on data.
        self._set: dict[str | None, list[Breakpoint]] = {}
        self._watchable: dict[str, Watched] = {}

    def attach(self, debugger: Debugger, sources: Sources) -> None:
        self._attached = debugger, sources
        for arguments, numbers in self._early.values():
            for each in self._place(arguments, numbers, debugger, sources):
                self._connection.event("breakpoint", reason="changed", breakpoint=each)
        self._hand_over()

    def _hand_over(self) -> None:
        if self._attached:
            self._attached[0].breakpoints = [each for listed in self._set.values() for each in listed]
            self._attached[0].stops_at_hazards = self._stops_at_hazards

    def _add(
        self,
        file: str | None,
        number: int,
        asked: Arguments,
        points: Sequence[Point],
        watched: Watched | None,
    ) -> None:
        texts = (asked.get(name, "") for name in ("condition", "hitCondition", "logMessage"))
        self._set[file].append(Breakpoint(number, points, watched, *texts))

    def _place(
        self, arguments: Arguments, numbers: list[int], debugger: Debugger, sources: Sources
    ) -> list[Json]:
        file, lines, answers = sources.file_of(arguments.inner("source")), debugger.naming.lines, []
        if file is not None:
            self._set[file] = []
        for number, asked in zip(numbers, arguments.each("breakpoints")):
            answer: Json = {"id": number, "verified": False, "line": asked.get("line", 0)}
            try:
                if file is None:
                    raise Refusal("the kernel has no code from this file; for a shader, compile with `-g`")
                if not file and lines.files:
                    raise Refusal('this run steps through the source; for the MLIR, set `"showMlir": true`')
                line, points = lines.first_at(file, answer["line"] + 1 - sources.first_line)
                if not points:
                    raise Refusal("the kernel runs nothing on this line")
                self._add(file, number, asked, points, None)
                answer |= {"verified": True, "line": line - 1 + sources.first_line}
            except Refusal as refusal:
                answer |= {"message": str(refusal), "reason": "failed"}
            answers.append(answer)
        return answers

    def set_on_lines(self, arguments: Arguments) -> Json:
        numbers = [next(self._numbers) for _ in arguments.each("breakpoints")]
        if self._attached is None:
            self._early[arguments.inner("source").get("path", "")] = arguments, numbers
            return {"breakpoints": [{"id": each, "verified": False, "reason": "pending"} for each in numbers]}
        answers = self._place(arguments, numbers, *self._attached)
        self._hand_over()
        return {"breakpoints": answers}

    def set_filters(self, arguments: Arguments) -> Json:
        filters = arguments.words("filters")
        self._stops_at_hazards = HAZARDS in filters
        self._hand_over()
        return {"breakpoints": [{"verified": each == HAZARDS} for each in filters]}

    def data_info(self, arguments: Arguments, state: State) -> Json:
        try:
            watched, name = state.watched(arguments)
        except Refusal as refusal:
            return {"dataId": None, "description": str(refusal)}
        self._watchable[key := f"{len(self._watchable)}:{name}"] = watched
        return {"dataId": key, "description": name, "accessTypes": list(_ACCESS_TYPES), "canPersist": False}

    def set_on_data(self, arguments: Arguments) -> Json:
        answers, self._set[None] = [], []
        for asked in arguments.each("breakpoints"):
            answer: Json = {"id": next(self._numbers), "verified": True}
            watched, kinds = self._watchable.get(asked.get("dataId", "")), asked.get("accessType", "write")
            try:
                if watched is None or kinds not in _ACCESS_TYPES:
                    raise Refusal("this data breakpoint is not one of this launch")
                on_read, on_write = _ACCESS_TYPES[kinds]
                self._add(None, answer["id"], asked, (), watched._replace(on_read=on_read, on_write=on_write))
            except Refusal as refusal:
                answer |= {"verified": False, "message": str(refusal)}
            answers.append(answer)
        self._hand_over()
        return {"breakpoints": answers}
