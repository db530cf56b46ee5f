"""Takes a workgroup through a function. Lanes part at branches, and meet again where their ways do.

Lanes whose branch depends on data are not followed through the rest of its construct. What that may write
is forgotten, and they go on after it. So whatever the walk meets happens whatever the data.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from spirv_mlir.analysis.control_flow import Edge, flow_of
from spirv_mlir.ir.integers import wrapped
from spirv_mlir.ir.ops import Block, Op, Region, Value
from spirv_mlir.ir.queries import function_query
from spirv_mlir.kernel.lanes.activity import Lanes
from spirv_mlir.kernel.lanes.numbers import Number
from spirv_mlir.kernel.walk.arithmetic import Step
from spirv_mlir.kernel.walk.findings import CutShort, Moment
from spirv_mlir.kernel.walk.skipping import Rounds, forget
from spirv_mlir.kernel.walk.steps import step_for
from spirv_mlir.kernel.walk.structure import callee_of, summary_of
from spirv_mlir.kernel.walk.synchronization import full_barrier
from spirv_mlir.kernel.walk.values import (
    OPAQUE,
    State,
    lanes_between,
    narrowed,
    taints_of,
    true_lanes,
)
from spirv_mlir.kernel.walk.workgroup import Rewrite, Stop, Workgroup
from spirv_mlir.spec.effects import Effect, ops_that
from spirv_mlir.text.interruption import checkpoint

_CONSTRUCTS = ops_that(Effect.IS_CONSTRUCT)
_NESTING = _CONSTRUCTS | ops_that(Effect.CALLS)
_RETURNS, _HALTS = ops_that(Effect.RETURNS), ops_that(Effect.HALTS)
_ENDS = ops_that(Effect.BRANCHES) | _RETURNS | _HALTS | {"spirv.mlir.merge"}
_MAX_DEPTH, _MAX_PARTINGS, _RUN_LENGTH = 48, 256, 200


class _Run(NamedTuple):
    """Steps with no way out between them, and the op that follows: a construct, a call or the block's end."""

    steps: list[tuple[Step, Op]]
    last: Op | None


@function_query
def _runs(region: Region, follows_data: bool, rewrite: Rewrite) -> dict[Block, list[_Run]]:
    found: dict[Block, list[_Run]] = {}
    changed = frozenset[Op]().union(*rewrite)
    forms = {op.form for block in region.blocks for op in block.ops}
    ends = {form for form in forms if form.spec and (form.name in _NESTING or form.name in _ENDS)}
    chosen = {form: step for form in forms - ends if (step := step_for(form, follows_data))}
    for block in region.blocks:
        checkpoint()
        steps: list[tuple[Step, Op]] = []
        runs = found[block] = []
        for op in block.ops:
            if changed and op in changed:
                steps += [] if op in rewrite.removed else [(full_barrier, op)]
                if op not in rewrite.added_before:
                    continue
            if op.form in chosen:
                steps.append((chosen[op.form], op))
                if len(steps) >= _RUN_LENGTH:
                    checkpoint()
                    runs.append(_Run(steps, None))
                    steps = []
            elif op.form in ends:
                runs.append(_Run(steps, op))
                steps = []
    return found


class _Arrivals:
    """The lanes that wait at one place, and the values that they bring."""

    def __init__(self) -> None:
        self.lanes: Lanes = 0
        self.states: Sequence[State] = ()

    def add(self, workgroup: Workgroup, lanes: Lanes, states: Sequence[State]) -> None:
        if self.lanes:
            states = [workgroup.blend(lanes, new, old) for new, old in zip(states, self.states)]
        self.lanes, self.states = self.lanes | lanes, states


def _cases(switch: Op, selector: Number, active: Lanes) -> list[tuple[int, Lanes]]:
    flow, width, ways = flow_of(switch.block.region), getattr(switch.operands[0].type, "width", 32), []
    for successor in range(len(switch.form.successors)):
        guard, lanes = flow.guard_on(Edge(switch, successor, False)), 0
        for case in [wrapped(case, width) for case in guard.cases] if guard else ():
            lanes |= lanes_between(selector, case, case)
        if lanes := active & (~lanes if guard is None or guard.negated else lanes):
            ways.append((successor, lanes))
    return ways


class Walk:
    def __init__(self, workgroup: Workgroup) -> None:
        self.workgroup, self._depth = workgroup, 0
        # Of the function being walked: who has returned, and who may have, or is somewhere unknown in it.
        self._returned, self._lost = _Arrivals(), 0

    def run(self, function: Op, arguments: Sequence[State]) -> _Arrivals:
        """Takes the active lanes through a function, and gives those that come back."""
        workgroup, outer = self.workgroup, (self._returned, self._lost)
        self._returned, self._lost = returned, _ = _Arrivals(), 0
        self._region(function, arguments)
        if self._lost and not summary_of(function).halts:
            returned.add(workgroup, self._lost, [OPAQUE])
            workgroup.unsure &= ~self._lost
        self._returned, self._lost = outer
        return returned

    def _region(self, holder: Op, arguments: Sequence[State]) -> _Arrivals:
        """Gives the lanes that get to the end of a construct, with its results."""
        workgroup, done = self.workgroup, _Arrivals()
        if not holder.regions or len(holder.regions[0].blocks) < 1 + (holder.name == "spirv.mlir.loop"):
            done.add(workgroup, workgroup.active, ())
            return done
        region = holder.regions[0]
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            workgroup.report(holder, CutShort(holder))
        if region.broken or self._depth > _MAX_DEPTH:
            raise Stop
        blocks, flow = region.blocks, flow_of(region)
        runs = _runs(region, workgroup.search.follows_data, workgroup.search.rewrite)
        header = blocks[1] if holder.name == "spirv.mlir.loop" else None
        # A loop's next round starts only when every lane is through with this one.
        rank = dict.fromkeys(blocks, 0) | {block: n for n, block in enumerate(flow.guards)}
        rank |= {header: len(blocks)} if header else {}
        rounds = Rounds(workgroup, holder) if header else None
        has_bare_loop = any(each is not header for each in flow.headers)
        waiting, moment, skipped = {blocks[0]: _Arrivals()}, workgroup.moment, 0
        waiting[blocks[0]].add(workgroup, workgroup.active, arguments)
        while waiting:
            block = min(waiting, key=rank.__getitem__) if len(waiting) > 1 else next(iter(waiting))
            arrivals = waiting.pop(block)
            workgroup.active = arrivals.lanes
            workgroup.values.update(zip(block.arguments, arrivals.states))
            if rounds and block is header:
                workgroup.moment = Moment(
                    moment.group, (*moment.rounds, (holder, rounds.start())), moment.calls
                )
            end = self._block(block, runs[block])
            if end is None:
                continue
            if end.name == "spirv.mlir.merge":
                done.add(workgroup, workgroup.active, self._states(end.operands))
                continue
            ways = self._ways(end)
            if ways is None:
                skipped |= self.pass_over(holder, workgroup.active)
                continue
            if len(ways) > 1 and has_bare_loop:
                # Where lanes meet again is not known in a loop that is no construct.
                raise Stop
            for successor, lanes in ways:
                self._go(end, successor, lanes, waiting, done if holder.name in _CONSTRUCTS else None)
        workgroup.moment = moment
        if skipped:
            workgroup.unsure &= ~skipped
            done.add(workgroup, skipped, [OPAQUE] * len(holder.results))
        self._depth -= 1
        return done

    def _states(self, values: Sequence[Value]) -> list[State]:
        known = self.workgroup.values
        return [known.get(value, OPAQUE) for value in values]

    def _go(
        self,
        branch: Op,
        successor: int,
        lanes: Lanes,
        waiting: dict[Block, _Arrivals],
        done: _Arrivals | None,
    ) -> None:
        region, named = branch.block.region, branch.form.successors[successor]
        target = region.labels.get(named.name)
        if target is None or len(named.operands) != len(target.arguments):
            raise Stop
        states = self._states([branch.operands[n] for n in named.operands])
        if done and target is region.blocks[-1]:
            if len(target.ops) != 1:
                raise Stop
            # Taken now, since the rounds of other lanes will change these values.
            passed = dict(zip(target.arguments, states))
            results = target.ops[0].operands
            done.add(
                self.workgroup, lanes, [passed.get(v, s) for v, s in zip(results, self._states(results))]
            )
        else:
            waiting.setdefault(target, _Arrivals()).add(self.workgroup, lanes, states)

    def _block(self, block: Block, runs: list[_Run]) -> Op | None:
        """Gives the branch or merge that ends a block. None if no lane gets to one."""
        workgroup, subject = self.workgroup, self.workgroup.search.subject
        for steps, last in runs:
            for step, op in steps:
                step(workgroup, op)
            workgroup.spend(last or steps[-1][1], len(steps) + 2)
            if last is None:
                continue
            name = last.form.name
            if name in _NESTING:
                self._nested(last)
                if not workgroup.active:
                    return None
                continue
            if isinstance(subject, Value) and subject.block is block:
                workgroup.search.seen.append((workgroup.values.get(subject, OPAQUE), workgroup.active))
            if name in _RETURNS:
                self._returned.add(workgroup, workgroup.active, self._states(last.operands))
            elif name in _HALTS:
                workgroup.unsure |= workgroup.active
            else:
                return last
            return None
        raise Stop

    def _nested(self, op: Op) -> None:
        workgroup, moment = self.workgroup, self.workgroup.moment
        if op.name in _CONSTRUCTS:
            done = self._region(op, ())
        else:
            callee = callee_of(op)
            if callee is None or op in moment.calls:
                raise Stop
            workgroup.moment = moment._replace(calls=(*moment.calls, op))
            done = self.run(callee, self._states(op.operands))
            workgroup.moment = moment
        workgroup.active = done.lanes
        workgroup.values.update(zip(op.results, [*done.states, *[OPAQUE] * len(op.results)]))

    def _ways(self, branch: Op) -> list[tuple[int, Lanes]] | None:
        """Each successor that some lanes take. None if that depends on data."""
        workgroup, active = self.workgroup, self.workgroup.active
        if not branch.form.successors:
            raise Stop
        if branch.form.name == "spirv.Branch" or not branch.operands:
            return [(0, active)]
        condition = narrowed(workgroup.values.get(branch.operands[0], OPAQUE), active)
        if not isinstance(condition, Number):
            workgroup.use(branch, taints_of(condition), active)
            return None
        if branch.form.name == "spirv.BranchConditional":
            if condition.vector is None:
                return [(0 if condition.offset else 1, active)]
            taken = true_lanes(condition)
            ways = [way for way in ((0, active & taken), (1, active & ~taken)) if way[1]]
        else:
            ways = _cases(branch, condition, active)
        if len(ways) > 1:
            workgroup.partings += [(branch, lanes, active) for _, lanes in ways[1:]]
            del workgroup.partings[:-_MAX_PARTINGS]
        return ways

    def pass_over(self, holder: Op, lanes: Lanes) -> Lanes:
        """Some lanes go an unknown way through a construct or function. Gives those sure to come out."""
        workgroup, summary = self.workgroup, summary_of(holder)
        workgroup.unsure |= lanes
        workgroup.search.is_complete, workgroup.search.skipped_code = False, True
        if holder.name in _CONSTRUCTS and not summary.returns and not summary.halts:
            forget(workgroup, holder, lanes)
            # A loop that waits on shared memory may be a lock.
            if summary.has_atomics and holder.name == "spirv.mlir.loop":
                workgroup.finds_races = False
            return lanes
        self._lost |= lanes
        forget(workgroup, holder.unit, lanes)
        return 0
