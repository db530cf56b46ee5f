"""Answers the requests that look at a stopped kernel: threads, frames, variables and expressions."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count

from spirv_mlir.dap.arguments import Arguments
from spirv_mlir.dap.connection import Json
from spirv_mlir.dap.sources import Sources
from spirv_mlir.execute.debugging.debugger import Debugger
from spirv_mlir.execute.debugging.inspecting import Frame, Item
from spirv_mlir.execute.debugging.invocations import state_of
from spirv_mlir.execute.debugging.scopes import Scope
from spirv_mlir.kernel.findings import Invocation
from spirv_mlir.kernel.launch.conditions import parse_condition
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.wording import invocation_name
from spirv_mlir.simulator.observers.watching import Watched

# For a client that asks for all of a long array.
_MAX_CHILDREN = 4096
Referred = tuple[Frame, Scope | Item | None]


def thread_id(invocation: Invocation) -> int:
    return invocation.local + 1


class State:
    def __init__(self, debugger: Debugger, sources: Sources) -> None:
        self._debugger, self._sources = debugger, sources
        self._numbers = count(1)
        # Frames, scopes and variables, by the numbers that the client has for them.
        self._referred: dict[int, Referred] = {}

    def forget(self) -> None:
        self._referred.clear()

    def _number(self, frame: Frame, part: Scope | Item | None = None) -> int:
        self._referred[number := next(self._numbers)] = frame, part
        return number

    def _look_up(self, number: int) -> Referred:
        if number not in self._referred:
            raise Refusal("the kernel has moved on since that frame or variable was shown")
        return self._referred[number]

    def invocation(self, arguments: Arguments) -> Invocation:
        focus, size = self._debugger.stop.invocation, self._debugger.simulation.batch.size
        if not 0 < (number := arguments.get("threadId", thread_id(focus))) <= size:
            raise Refusal(f"there is no thread {number}")
        return Invocation(focus.group, number - 1)

    def _frame(self, arguments: Arguments) -> Frame:
        if arguments.has("frameId"):
            return self._look_up(arguments.get("frameId", 0))[0]
        return self._debugger.frames(self._debugger.stop.invocation)[0][0]

    def threads(self, is_running: bool) -> Json:
        debugger, threads = self._debugger, []
        simulation = debugger.simulation
        for local in range(simulation.batch.size):
            invocation = Invocation(debugger.stop.invocation.group, local)
            name, spot = invocation_name(invocation, simulation.launch), simulation.batch.spot_of(invocation)
            if spot and not is_running:
                name += f": {state_of(simulation, debugger.naming.lines, spot).value}"
            threads.append({"id": thread_id(invocation), "name": name})
        return {"threads": threads}

    def stack_trace(self, arguments: Arguments) -> Json:
        frames = self._debugger.frames(self.invocation(arguments))
        shown = frames[arguments.get("startFrame", 0) :][: arguments.get("levels", 0) or None]
        listed = [
            {"id": self._number(frame), "name": frame.name, **self._sources.place(line)}
            for frame, line in shown
        ]
        return {"stackFrames": listed, "totalFrames": len(frames)}

    def scopes(self, arguments: Arguments) -> Json:
        frame = self._frame(arguments)
        return {
            "scopes": [
                {"name": scope.value, "variablesReference": self._number(frame, scope), "expensive": False}
                | ({"presentationHint": "locals"} if scope is Scope.LOCALS else {})
                for scope in Scope
                if frame.has(scope)
            ]
        }

    def _described(self, frame: Frame, item: Item) -> Json:
        found = {
            "type": frame.naming.wording.type_name(item.view.type),
            "variablesReference": self._number(frame, item) if frame.has_children(item) else 0,
        }
        return found | ({"indexedVariables": count} if (count := frame.element_count(item)) else {})

    def _children(self, frame: Frame, part: Scope | Item | None, arguments: Arguments) -> Iterable[Item]:
        start, wanted = max(arguments.get("start", 0), 0), arguments.get("filter", "")
        count = min(max(arguments.get("count", 0), 0) or _MAX_CHILDREN, _MAX_CHILDREN)
        is_indexed = isinstance(part, Item) and frame.element_count(part) > 0
        if part is None or wanted == ("named" if is_indexed else "indexed"):
            return ()
        return (
            frame.items(part)[start:][:count]
            if isinstance(part, Scope)
            else frame.children(part, start, count)
        )

    def variables(self, arguments: Arguments) -> Json:
        frame, part = self._look_up(arguments.get("variablesReference", 0))
        is_hex = arguments.inner("format").get("hex", False)
        return {
            "variables": [
                {"name": item.name, "value": frame.text(item, is_hex), **self._described(frame, item)}
                | ({"evaluateName": item.path} if item.path else {})
                for item in self._children(frame, part, arguments)
            ]
        }

    def evaluate(self, arguments: Arguments) -> Json:
        frame, condition = self._frame(arguments), parse_condition(arguments.get("expression", ""))
        if isinstance(value := frame.evaluate(condition.expression, condition.text), str):
            return {"result": value, "variablesReference": 0}
        is_hex = arguments.inner("format").get("hex", False)
        return {"result": frame.text(value, is_hex), **self._described(frame, value)}

    def watched(self, arguments: Arguments) -> tuple[Watched, str]:
        """The bytes that `dataBreakpointInfo` names, as a child of a variable or by an expression."""
        name, number = arguments.get("name", ""), arguments.get("variablesReference", 0)
        frame, part = self._look_up(number) if number else (self._frame(arguments), None)
        if isinstance(part, Item):
            name = part.path + (f"[{name}]" if name.isdecimal() else name if name[:1] == "[" else f".{name}")
        item = frame.evaluate(parse_condition(name).expression, name)
        if isinstance(item, str):
            raise Refusal("only a variable or a part of one can be watched")
        return frame.watched(item.view), name
