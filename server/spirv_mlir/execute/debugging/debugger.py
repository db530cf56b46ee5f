"""Moves through a launch as a user asks: to the next stop or the last, by lines, or to another workgroup."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from sys import maxsize

from spirv_mlir.execute.debugging.breakpoints import Breakpoint
from spirv_mlir.execute.debugging.inspecting import Frame, Naming
from spirv_mlir.execute.debugging.invocations import point_of, present_point
from spirv_mlir.execute.debugging.lines import Line, Point
from spirv_mlir.execute.debugging.scanning import Console, Scan, Wanted
from spirv_mlir.execute.debugging.stops import Cause, Goal, Moment, Phase, Reason, Stop, cause_of
from spirv_mlir.execute.debugging.targets import Hazard, Target
from spirv_mlir.execute.debugging.timeline import Timeline
from spirv_mlir.kernel.findings import Finding, Invocation
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.simulator.simulation import Simulation
from spirv_mlir.simulator.values import at, first_spot
from spirv_mlir.text.interruption import Interrupted

# Looking back starts with this many steps, and goes on with longer and longer stretches.
_FIRST_STRETCH = 64

# Moves to a stop. If it raises `Interrupted`, another call goes on from where it was.
Motion = Callable[[], Stop]


class Stride(Enum):
    INTO = auto()
    OVER = auto()
    OUT = auto()
    BACK = auto()


class Debugger:
    """It starts before the kernel's first line. Raises `Refusal`."""

    def __init__(self, target: Target, naming: Naming, console: Console) -> None:
        self.naming, self._console = naming, console
        self.timeline = Timeline(partial(target.start, kept=naming.scopes.kept))
        self.breakpoints: list[Breakpoint] = []
        self.stops_at_hazards = True
        # The workgroup that the user chose. No other stops at a line's breakpoint.
        self.chosen_group: int | None = None
        # The first block gives the variables their memory.
        self.timeline.seek(len(naming.program.blocks[0].instructions) + 1)
        if self.timeline.refusal:
            raise self.timeline.refusal
        self._start = self._moment = Moment(self.timeline.clock, Phase.AFTER_ACCESS)
        self.stop = Stop(self._moment, Reason.ENTRY, Invocation(0, 0))
        self._cause: Cause | None = None

    @property
    def simulation(self) -> Simulation:
        return self.timeline.simulation

    def _wanted(self, focus: Invocation, goal: Goal | None = None) -> Wanted:
        return Wanted(focus, self.breakpoints, self.chosen_group, lambda _: self.stops_at_hazards, goal)

    def _count_hits(self, wanted: Wanted) -> None:
        """A breakpoint that is new has to learn how often it was hit before."""
        counts = [(each, each.hit_count) for each in wanted.breakpoints if each.hit_count]
        if late := [(each, count) for each, count in counts if count.counted_until < self._moment.clock]:
            self.timeline.seek(first := min(count.counted_until for _, count in late))
            counting = Wanted(wanted.focus, [each for each, _ in late], wanted.group)
            scan = Scan(self.timeline, self.naming, counting)
            for _ in scan.stops(Moment(first, Phase.AFTER_ACCESS), self._moment.clock):
                pass

    def _forward(self, wanted: Wanted, skipped: Point | None = None) -> Stop:
        timeline, self._cause = self.timeline, None
        self._count_hits(wanted)
        timeline.seek(self._moment.clock)
        scan = Scan(timeline, self.naming, replace(wanted, console=self._console))
        try:
            for stop in scan.stops(self._moment, maxsize):
                if stop.moment.phase is not Phase.AT_LINE or present_point(self.simulation) != skipped:
                    return self._arrive(stop)
                skipped = None
        except Interrupted:
            self._moment = max(self._moment, Moment(timeline.clock, Phase.AT_LINE))
            raise
        moment = Moment(timeline.clock, Phase.BEFORE_HAZARD)
        if timeline.refusal:
            return self._arrive(Stop(moment, Reason.REFUSAL, wanted.focus, str(timeline.refusal)))
        return self._arrive(Stop(moment, Reason.END, wanted.focus, "the end of the launch"))

    def _backward(self, wanted: Wanted) -> Stop:
        timeline, stretch = self.timeline, _FIRST_STRETCH
        self._count_hits(wanted)
        scan = Scan(timeline, self.naming, replace(wanted, cause=self._cause))
        # A step back stays in its workgroup.
        group = wanted.focus.group if wanted.goal else 0
        start = max(self._start, Moment(timeline.batch_start(group) or 0, Phase.AFTER_ACCESS))
        while self._moment > start:
            before = self._moment
            first = Moment(max(before.clock - stretch, start.clock), Phase.AFTER_ACCESS)
            timeline.seek(first.clock)
            timeline.save()
            last, end = None, before.clock + (before.phase is Phase.BEFORE_HAZARD)
            for stop in scan.stops(first, end):
                # An access right before this stretch is only seen from the next one.
                is_missed = stop.moment == before != self.stop.moment and stop.reason is Reason.DATA
                last = stop if stop.moment < before or is_missed else last
            if last:
                self._cause = None if last.reason is Reason.CAUSE else self._cause
                return self._arrive(last)
            self._moment, stretch = first, 4 * stretch
        self._cause = None
        return self._enter(group, wanted.focus)._replace(
            text=f"the start of the {'workgroup' if group else 'launch'}"
        )

    def _arrive(self, stop: Stop) -> Stop:
        """The stop's invocation must be one that runs, for its variables to mean anything."""
        must_stop, self.timeline.must_stop = self.timeline.must_stop, lambda: False
        self.timeline.seek(stop.moment.clock)
        self.timeline.must_stop = must_stop
        batch = self.simulation.batch
        spot = batch.spot_of(stop.invocation)
        if spot is None or (stop.reason is not Reason.END and not at(batch.active, spot)):
            row = batch.active & (batch.group_ids == stop.invocation.group)
            stop = stop._replace(invocation=batch.invocation(first_spot(row if row.any() else batch.active)))
        if stop.reason is Reason.HAZARD:
            self._cause = cause_of(stop.findings[0])
        self.stop, self._moment = stop, stop.moment
        return stop

    def _enter(self, group: int, focus: Invocation) -> Stop:
        timeline = self.timeline
        if not timeline.seek_batch(group):
            self._arrive(self.stop)
            raise Refusal("the launch stops before it reaches that workgroup")
        goal = Goal(Invocation(group, 0), self.naming.lines.steps_to_stop_at(maxsize, 0, False), Reason.ENTRY)
        scan = Scan(timeline, self.naming, Wanted(focus, goal=goal))
        stop = next(scan.stops(Moment(timeline.clock, Phase.AFTER_ACCESS), maxsize), None)
        stop = stop or Stop(Moment(timeline.clock, Phase.AT_LINE), Reason.END, goal.invocation)
        return self._arrive(stop._replace(invocation=Invocation(group, focus.local)))

    def to_workgroup(self, group: int) -> Motion:
        """Stays where it is if that workgroup runs now, and else goes to its first line."""
        focus = Invocation(group, self.stop.invocation.local)
        if self._moment == self._start or not self.simulation.batch.spot_of(focus):
            return partial(self._enter, group, focus)
        self.stop = self.stop._replace(invocation=focus)
        return lambda: self.stop._replace(reason=Reason.PAUSE, text="", findings=(), breakpoints=())

    def choose_group(self, group: int | None) -> None:
        self.chosen_group = group
        for each in self.breakpoints:
            if each.hit_count:
                each.hit_count.forget()

    def to_hazard(self, hazard: Hazard) -> Motion:
        """Passes breakpoints and other hazards by."""

        def motion() -> Stop:
            stop = self._forward(Wanted(self.stop.invocation, is_hazard=hazard.is_like))
            missed = f"no launch was found that meets this `{hazard.code}`; this one has ended"
            return stop._replace(text=missed) if stop.reason is Reason.END else stop

        return motion

    def set_off(self) -> Motion:
        """From the entry, whose line may have a breakpoint too."""
        self._moment = self._moment._replace(phase=Phase.AFTER_ACCESS)
        return self.resume(self.stop.invocation)

    def resume(self, focus: Invocation, is_backward: bool = False) -> Motion:
        return lambda: (self._backward if is_backward else self._forward)(self._wanted(focus))

    def step(self, who: Invocation, stride: Stride, by_instruction: bool = False) -> Motion:
        lines, spot = self.naming.lines, self.simulation.batch.spot_of(who)
        point = self.shown_point(who)
        depth = len(point.block.calls) if point else 0
        limit = {Stride.INTO: maxsize, Stride.OUT: depth - 1}.get(stride, depth)
        # After a return, the rest of the caller's line is still to come.
        points = lines.steps_to_stop_at(limit, 0 if stride is Stride.BACK else depth, by_instruction)
        if stride is Stride.BACK:
            goal = Goal(who, points, hands_over=False)
            if self._moment.phase is Phase.BEFORE_HAZARD and not self.simulation.is_done:
                self._moment = self._moment._replace(phase=Phase.AT_LINE)
            self._cause = None
            return lambda: self._backward(self._wanted(who, goal))
        # One that waits is shown at a line that it has yet to start.
        is_waiting = (
            point and spot and (not at(self.simulation.batch.active, spot) or point not in lines.placed)
        )
        skipped = lines.next_placed(point) if point and is_waiting else None
        return lambda: self._forward(self._wanted(who, Goal(who, points)), skipped)

    def stop_at(self, clock: int) -> Stop:
        return self._arrive(Stop(Moment(clock, Phase.AT_LINE), Reason.PAUSE, self.stop.invocation))

    def pause(self) -> Stop:
        """After a motion was interrupted."""
        return self.stop_at(self._moment.clock)

    def worded(self, finding: Finding) -> str:
        return self.naming.wording.hazard(finding, self.simulation.launch)

    def shown_point(self, who: Invocation) -> Point | None:
        """After a watched access, those who made it are still shown at it."""
        spot = self.simulation.batch.spot_of(who)
        point = point_of(self.simulation, spot) if spot else None
        if point and self.stop.reason is Reason.DATA and point == present_point(self.simulation):
            return point._replace(position=point.position - 1)
        return point

    def frames(self, who: Invocation) -> list[tuple[Frame, Line]]:
        """The open calls, innermost first. One that has returned is shown at the kernel's end."""
        naming, batch = self.naming, self.simulation.batch
        if (spot := batch.spot_of(who)) is None:
            return []
        if (point := self.shown_point(who)) is None:
            return [(Frame(naming, batch, spot, None, ()), naming.lines.last)]
        placed = naming.lines.next_placed(point) or point
        # It may be about to return, or to enter a call.
        calls = min(point.block.calls, placed.block.calls, key=len)
        lines = [*map(naming.lines.nearest_line, placed.block.calls), naming.lines.shown(point)]
        frames = [Frame(naming, batch, spot, point, calls[:depth]) for depth in range(len(calls) + 1)]
        return list(zip(frames, lines))[::-1]
