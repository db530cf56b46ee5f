"""Plays a stretch of a launch, and finds each place in it where the debugger would stop."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Protocol

import numpy as np

from spirv_mlir.execute.debugging.breakpoints import Breakpoint
from spirv_mlir.execute.debugging.inspecting import Frame, Naming
from spirv_mlir.execute.debugging.invocations import point_of, present_point
from spirv_mlir.execute.debugging.lines import Point, positions_of
from spirv_mlir.execute.debugging.stops import Cause, Goal, Moment, Phase, Reason, Stop
from spirv_mlir.execute.debugging.timeline import Timeline
from spirv_mlir.kernel.findings import Finding, Invocation
from spirv_mlir.kernel.program import Block
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.wording import invocation_name
from spirv_mlir.simulator.batch import Batch, Observer
from spirv_mlir.simulator.observers.watching import Sighting, Watcher
from spirv_mlir.simulator.values import Array, Spot, at, first_spot


class Console(Protocol):
    def print(self, lines: Iterable[str]) -> None:
        """What the kernel or a log point prints. It need not take all the lines."""


@dataclass
class Wanted:
    """What to stop at. Of several invocations, the one in `focus` is preferred, and then its workgroup's."""

    focus: Invocation
    breakpoints: Sequence[Breakpoint] = ()
    # Only this workgroup stops at a line's breakpoint.
    group: int | None = None
    is_hazard: Callable[[Finding], bool] = lambda finding: False
    goal: Goal | None = None
    cause: Cause | None = None
    console: Console | None = None


class _Pauser(Observer):
    def __init__(self, blocks: Iterable[Block], timeline: Timeline) -> None:
        self._blocks, self._timeline = set(blocks), timeline

    def enter_block(self, batch: Batch, block: Block) -> None:
        if block in self._blocks:
            self._timeline.simulation.pause()


class _Printer(Observer):
    def __init__(self, console: Console) -> None:
        self._console = console

    def print(self, batch: Batch, lines: Iterable[tuple[Invocation, str]]) -> None:
        self._console.print(text for _, text in lines)


class Scan:
    def __init__(self, timeline: Timeline, naming: Naming, wanted: Wanted) -> None:
        self._timeline, self._naming, self._wanted = timeline, naming, wanted
        self._breakpoints: dict[Point, list[Breakpoint]] = {}
        for each in wanted.breakpoints:
            for point in each.points:
                self._breakpoints.setdefault(point, []).append(each)
        points, cause = [*self._breakpoints], wanted.cause
        if cause and not cause.watched:
            points += [point for point in naming.lines.points if point.op is cause.op]
        # The steps before which something may stop.
        self._positions = dict(wanted.goal.points) if wanted.goal else {}
        for block, positions in positions_of(points).items():
            self._positions[block] = sorted({*positions, *self._positions.get(block, ())})
        self._sightings: list[Sighting] = []
        self._observers: list[Observer] = [_Pauser(self._positions, timeline)] if self._positions else []
        if watched := [each.watched for each in (*wanted.breakpoints, cause) if each and each.watched]:
            self._observers.append(Watcher(watched, self._sight))
        if wanted.console:
            self._observers.append(_Printer(wanted.console))

    def _sight(self, batch: Batch, sighting: Sighting) -> None:
        self._sightings.append(sighting)
        self._timeline.simulation.pause()

    def stops(self, after: Moment, end: int) -> Iterator[Stop]:
        """Those after a moment, from the timeline's clock up to `end`, in order."""
        timeline = self._timeline
        while True:
            clock, point = timeline.clock, present_point(timeline.simulation)
            positions = self._positions.get(point.block, ())
            is_new = Moment(clock, Phase.AT_LINE) > after
            if point.position in positions and is_new and not timeline.simulation.is_done:
                yield from self._at_line(point)
            for each in self._wanted.breakpoints:
                if each.hit_count:
                    each.hit_count.counted_until = max(each.hit_count.counted_until, clock)
            if clock >= min(end, timeline.end):
                return
            later = bisect_right(positions, point.position)
            ahead = positions[later] - point.position if later < len(positions) else end
            timeline.advance(min(clock + ahead, end), self._observers)
            yield from (stop for stop in self._after_step() if stop.moment > after)

    def _pick(self, batch: Batch, where: Array) -> Spot:
        if focus := batch.spot_of(self._wanted.focus):
            if at(where, focus):
                return focus
            if (row := where[focus[0] if len(where) > 1 else 0]).any():
                return focus[0], int(row.argmax())
        return first_spot(where)

    def _frame(self, spot: Spot) -> Frame:
        point = present_point(simulation := self._timeline.simulation)
        return Frame(self._naming, simulation.batch, spot, point, point.block.calls)

    def _meeting(self, breakpoint: Breakpoint, where: Array) -> Array | None:
        """Those of some invocations that stop. Raises `Refusal` if the condition cannot be evaluated."""
        if breakpoint.condition and where.any():
            frame = self._frame(self._pick(self._timeline.simulation.batch, where))
            where = where & frame.numbers(breakpoint.condition.expression).is_true
        count = breakpoint.hit_count
        return where if where.any() and (not count or count.is_met_at(self._timeline.clock)) else None

    def _hits(self, breakpoint: Breakpoint, where: Array) -> tuple[Array | None, str]:
        """A condition that cannot be evaluated stops, and says why."""
        try:
            return self._meeting(breakpoint, where), ""
        except Refusal as refusal:
            return where, f"the breakpoint's condition failed: {refusal}"

    def _log(self, breakpoint: Breakpoint, where: Array, console: Console) -> None:
        batch = self._timeline.simulation.batch
        spots = np.argwhere(np.broadcast_to(where, (batch.groups, batch.size)))
        console.print(breakpoint.logged(self._frame(tuple(map(int, spot)))) for spot in spots)

    def _at_line(self, point: Point) -> Iterator[Stop]:
        simulation, wanted = self._timeline.simulation, self._wanted
        batch, moment = simulation.batch, Moment(simulation.clock, Phase.AT_LINE)
        stops, goal, cause = list[Stop](), wanted.goal, wanted.cause
        for each in self._breakpoints.get(point, ()):
            active = (
                batch.active if wanted.group is None else batch.active & (batch.group_ids == wanted.group)
            )
            where, text = self._hits(each, active)
            if where is not None and each.message and not text:
                if wanted.console:
                    self._log(each, where, wanted.console)
            elif where is not None:
                who = batch.invocation(self._pick(batch, where))
                # A step stays with its invocation.
                if not goal or who == goal.invocation:
                    stops.append(Stop(moment, Reason.BREAKPOINT, who, text, (each.number,)))
        if cause and not cause.watched and point.op is cause.op and self._is_active(cause.invocation):
            yield Stop(moment, Reason.CAUSE, cause.invocation, cause.text)
        elif stops:
            yield stops[0]._replace(breakpoints=tuple(each.breakpoints[0] for each in stops))
        elif goal and point.position in goal.points.get(point.block, ()):
            if self._is_active(goal.invocation):
                yield Stop(moment, goal.reason, goal.invocation)
            elif goal.hands_over and self._has_returned(goal.invocation):
                yield Stop(moment, goal.reason, batch.invocation(self._pick(batch, batch.active)))

    def _is_active(self, invocation: Invocation) -> bool:
        batch = self._timeline.simulation.batch
        return bool((spot := batch.spot_of(invocation)) and at(batch.active, spot))

    def _has_returned(self, invocation: Invocation) -> bool:
        simulation = self._timeline.simulation
        spot = simulation.batch.spot_of(invocation)
        return point_of(simulation, spot) is None if spot else simulation.groups_done > invocation.group

    def _after_step(self) -> Iterator[Stop]:
        """The timeline returns right after a step that meets a hazard or a watched byte."""
        timeline, wanted = self._timeline, self._wanted
        batch, step = timeline.simulation.batch, timeline.clock - 1
        sightings, self._sightings = self._sightings, []
        if (cause := wanted.cause) and batch.instruction and batch.instruction.op is cause.op:
            spot = batch.spot_of(cause.invocation)
            if spot and any(each.watched == cause.watched and at(each.where, spot) for each in sightings):
                yield Stop(Moment(step, Phase.AT_LINE), Reason.CAUSE, cause.invocation, cause.text)
        stops = []
        if findings := tuple(filter(wanted.is_hazard, timeline.hazards.get(step, ()))):
            moment = Moment(step, Phase.BEFORE_HAZARD)
            stops.append(Stop(moment, Reason.HAZARD, findings[0].witness.invocation, findings=findings))
        data = (
            self._data_stop(b, each)
            for each in sightings
            for b in wanted.breakpoints
            if b.watched == each.watched
        )
        yield from [*stops, *islice(filter(None, list(data)), 1)]

    def _data_stop(self, breakpoint: Breakpoint, sighting: Sighting) -> Stop | None:
        where, text = self._hits(breakpoint, sighting.where)
        if where is None:
            return None
        batch = self._timeline.simulation.batch
        who = batch.invocation(spot := self._pick(batch, where))
        offset = max(int(at(sighting.offset, spot)), sighting.watched.offset)
        element, verb = sighting.watched.variable.element(offset), "wrote" if sighting.writes else "read"
        text = text or f"{invocation_name(who, batch.launch)} {verb} {element}"
        moment = Moment(self._timeline.clock, Phase.AFTER_ACCESS)
        return Stop(moment, Reason.DATA, who, text, (breakpoint.number,))
