"""One launch: starts the debugger's motions, and tells the client where each has stopped."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial
from math import prod

from spirv_mlir.dap.arguments import Arguments
from spirv_mlir.dap.connection import Connection, Json
from spirv_mlir.dap.console import Console
from spirv_mlir.dap.sources import Sources
from spirv_mlir.dap.state import State, thread_id
from spirv_mlir.execute.debugging.debugger import Debugger, Motion, Stride
from spirv_mlir.execute.debugging.inspecting import Naming
from spirv_mlir.execute.debugging.stops import Reason, Stop
from spirv_mlir.execute.debugging.targets import Hazard, Target, outdated_sources
from spirv_mlir.execute.simulating import invocation_at
from spirv_mlir.kernel.findings import code_of
from spirv_mlir.kernel.launch.request import triple
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.interruption import Interrupted
from spirv_mlir.text.wording import counted

_REASONS = {
    Reason.ENTRY: "entry",
    Reason.STEP: "step",
    Reason.BREAKPOINT: "breakpoint",
    Reason.DATA: "data breakpoint",
    Reason.HAZARD: "exception",
    Reason.CAUSE: "data breakpoint",
    Reason.PAUSE: "pause",
    Reason.END: "pause",
    Reason.REFUSAL: "exception",
}
# Typed in the console. No expression looks like it.
_WORKGROUP_COMMAND = re.compile(r"\s*workgroup\s+(any|[\d(][\d,() ]*)\s*", re.I)


def hazard_in(launch: Arguments) -> Hazard | None:
    hazard = launch.inner("hazard")
    return Hazard(hazard.get("code", ""), hazard.get("line", 0)) if hazard.has("code") else None


class Session:
    def __init__(self, connection: Connection, client: Arguments, launch: Arguments, target: Target) -> None:
        self._connection, self.target, self._console = connection, target, Console(connection)
        naming = Naming(target.launch, target.path, not launch.get("showMlir", False))
        self.debugger = debugger = Debugger(target, naming, self._console)
        self.sources = Sources(client, target, naming.lines, launch.get("view", ""))
        self.state = State(debugger, self.sources)
        self._stops_at_end = launch.get("stopAtEnd", False)
        # What is under way, and what is to follow the stop at the kernel's entry.
        self._motion: Motion | None = None
        self._follow_up: Callable[[], Motion] | None = None
        if hazard := hazard_in(launch):
            self._follow_up = partial(debugger.to_hazard, hazard)
        elif not launch.get("stopOnEntry", False):
            self._follow_up = debugger.set_off
        debugger.choose_group(self._group_in(launch.get("workgroup", "any")))
        self._hazards_told, self._was_at_end, self._has_started = 0, False, False
        debugger.timeline.must_stop = lambda: not connection.requests.empty()

    @property
    def is_running(self) -> bool:
        return self._motion is not None

    def _group_in(self, text: str) -> int | None:
        if text.lower() == "any":
            return None
        return invocation_at(self.target.launch, (0, 0, 0), triple(text, fill=0)).group

    def start(self) -> None:
        """Once the client has set its breakpoints."""
        if not self._has_started:
            debugger, self._has_started = self.debugger, True
            for note in (*self.target.notes, *outdated_sources(self.target, debugger.naming.lines)):
                self._console.say(note)
            self._motion = debugger.to_workgroup(debugger.chosen_group or 0)

    def _begin(self, motion: Motion) -> None:
        for path in self.sources.newly_changed():
            self._console.say(
                f"{os.path.basename(path)} has changed. This run goes on with the kernel as it was, "
                "so lines may not match; restart it to debug the new one.",
                "important",
            )
        self.state.forget()
        self._console.make_room()
        self._motion, self._follow_up, self._has_started = motion, None, True

    def resume(self, arguments: Arguments, is_backward: bool = False) -> Json:
        self._begin(self.debugger.resume(self.state.invocation(arguments), is_backward))
        return {"allThreadsContinued": True}

    def step(self, arguments: Arguments, stride: Stride) -> None:
        by_instruction = arguments.get("granularity", "") == "instruction"
        self._begin(self.debugger.step(self.state.invocation(arguments), stride, by_instruction))

    def pause(self) -> None:
        if self.is_running:
            self._motion, self._follow_up = self.debugger.pause, None

    def choose_workgroup(self, text: str) -> None:
        self.debugger.choose_group(group := self._group_in(text))
        if group is not None:
            self._was_at_end = False
            self._begin(self.debugger.to_workgroup(group))

    def evaluate(self, arguments: Arguments) -> Json:
        command = _WORKGROUP_COMMAND.fullmatch(arguments.get("expression", ""))
        if not command or arguments.get("context", "repl") != "repl":
            return self.state.evaluate(arguments)
        self.choose_workgroup(command[1])
        where = "any workgroup" if command[1].lower() == "any" else f"workgroup {command[1].strip()} only"
        return {"result": f"breakpoints now stop in {where}", "variablesReference": 0}

    def go_on(self) -> None:
        """Runs to the next stop, or until a request comes."""
        assert self._motion is not None
        try:
            stop = self._motion()
        except Interrupted:
            return
        except Refusal as refusal:
            self._console.say(str(refusal), "important")
            stop, self._follow_up = self.debugger.stop, None
        self._tell_hazards()
        self._motion, self._follow_up = self._follow_up() if self._follow_up else None, None
        if self._motion is None:
            self._tell_stop(stop)

    def _tell_hazards(self) -> None:
        findings = [each for listed in self.debugger.timeline.hazards.values() for each in listed]
        for each in findings[self._hazards_told :]:
            place = self.sources.place(self.debugger.naming.lines.nearest_line(each.witness.op))
            self._console.say(f"{code_of(each)}: {self.debugger.worded(each)}", "stderr", place)
        self._hazards_told = len(findings)

    def _tell_stop(self, stop: Stop) -> None:
        is_at_end = stop.reason in (Reason.END, Reason.REFUSAL)
        was_at_end, self._was_at_end = self._was_at_end, is_at_end
        if is_at_end and (was_at_end or not (self._stops_at_end or stop.reason is Reason.REFUSAL)):
            self._finish()
            return
        body: Json = {"reason": _REASONS[stop.reason], "threadId": thread_id(stop.invocation)}
        if stop.findings:
            first = stop.findings[0]
            body |= {
                "description": code_of(first),
                "text": f"{code_of(first)}: {self.debugger.worded(first)}",
            }
        elif stop.text:
            body |= {"description": stop.text, "text": stop.text}
            self._console.say(stop.text, "stderr" if stop.reason is Reason.REFUSAL else "console")
        if stop.breakpoints:
            body["hitBreakpointIds"] = stop.breakpoints
        self._connection.event("stopped", allThreadsStopped=True, **body)

    def _finish(self) -> None:
        debugger, faults = self.debugger, self._hazards_told
        if debugger.timeline.refusal:
            status, verdict = 2, "the simulator could not finish the launch"
        else:
            for message in (unmet := self.target.unmet(debugger.simulation)):
                self._console.say(message, "stderr")
            status = int(bool(faults := faults + len(unmet)))
            groups = counted(prod(self.target.launch.groups), "workgroup")
            verdict = (
                f"ran one launch of {groups}: {counted(faults, 'error') if faults else 'no fault found'}"
            )
        self._console.say(verdict)
        self._connection.event("exited", exitCode=status)
        self._connection.event("terminated")

    def exception_info(self) -> Json:
        stop = self.debugger.stop
        if not stop.findings and stop.reason is not Reason.REFUSAL:
            raise Refusal("the kernel has not stopped at a hazard")
        return {
            "exceptionId": code_of(stop.findings[0]) if stop.findings else "cannot-simulate",
            "description": "\n\n".join(map(self.debugger.worded, stop.findings)) or stop.text,
            "breakMode": "always",
        }
