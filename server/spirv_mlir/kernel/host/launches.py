"""The launches that the host functions give each kernel, found by playing them without a device."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from spirv_mlir.ir.ops import Op, Piece
from spirv_mlir.ir.queries import piece_query
from spirv_mlir.kernel.host.ops.hal import AnyView
from spirv_mlir.kernel.host.player import Player
from spirv_mlir.kernel.host.playing import play, set_up
from spirv_mlir.kernel.host.program import host_ops, public_functions
from spirv_mlir.kernel.host.values import Command, Dispatch, Resource, View
from spirv_mlir.kernel.launch.request import Triple
from spirv_mlir.kernel.refusal import Refusal

# Of all the host functions of a piece together. A model of a thousand dispatches plays about 10,000.
MAX_OPS = 100_000
# The different launches that are kept of one kernel, and of one dispatch.
MAX_LAUNCHES = 64


class HostLaunch(NamedTuple):
    """None stands for what depends on a dynamic size or on data.

    A binding's allocation is the index of the first binding that lies in the same one.
    """

    groups: Triple | None
    push: tuple[int | None, ...]
    bindings: tuple[Resource, ...]
    threads: Triple | None

    @property
    def is_whole(self) -> bool:
        return None not in (self.groups, *self.push, *(each.size for each in self.bindings))


class Recorder:
    """A backend that only notes dispatches. A branch on an unknown value goes each way at most once."""

    def __init__(self) -> None:
        self.launches: dict[Op, dict[HostLaunch, None]] = {}
        self.first_way = True
        self.decided: Counter[Op] = Counter()
        self._allocations = count()

    def allocate(self, op: Op, size: int | None) -> int:
        return next(self._allocations)

    def constant(self, op: Op, contents: Callable[[], bytes]) -> int:
        return next(self._allocations)

    def free(self, op: Op, resource: Resource) -> None: ...

    def load(self, op: Op, resource: Resource) -> None: ...

    def fill(self, command: Command, target: Resource, pattern: bytes | None) -> None: ...

    def copy(self, command: Command, source: Resource, target: Resource) -> None: ...

    def expect(self, op: Op, actual: View, wanted: View, atol: float, rtol: float) -> None: ...

    def show(self, op: Op, view: View) -> None: ...

    def decide(self, op: Op) -> bool:
        self.decided[op] += 1
        if self.decided[op] > 2:
            raise Refusal("both ways have been played")
        return self.first_way == (self.decided[op] == 1)

    def dispatch(self, dispatch: Dispatch) -> None:
        resources = [each.resource for each in dispatch.bindings]
        homes = [each.allocation for each in resources]
        bindings = tuple(
            Resource(index, 0, each.size)
            if each.allocation is None or homes.count(each.allocation) == 1
            else each._replace(allocation=homes.index(each.allocation))
            for index, each in enumerate(resources)
        )
        launch = HostLaunch(dispatch.groups, tuple(dispatch.push), bindings, dispatch.threads)
        for op in (dispatch.kernel, dispatch.command.op):
            own = self.launches.setdefault(op, {})
            if len(own) < MAX_LAUNCHES and 0 not in (dispatch.groups or ()):
                own[launch] = None


def _is_mutable_global(op: Op) -> bool:
    return op.name == "util.global" and "mutable" in op.shape[: op.form.symbol_span.start].split()


@piece_query
def _launches_in(piece: Piece, size: int | None) -> dict[Op, dict[HostLaunch, None]]:
    recorder, functions = Recorder(), public_functions(piece)
    player = Player(recorder, MAX_OPS)
    # What was launched before an op that cannot be played is still launched.
    with suppress(Refusal):
        if functions:
            set_up(player, functions[0])
    # Calls may come in any order, so a mutable global may hold anything.
    changing = [op.form.symbol or "" for op in host_ops(piece) if _is_mutable_global(op)]
    for function in functions:
        arguments = function.regions[0].blocks[0].arguments
        views = [AnyView(size) if size and "buffer_view" in str(each.type) else None for each in arguments]
        for recorder.first_way in (True, False):
            recorder.decided.clear()
            player.globals |= dict.fromkeys(changing)
            with suppress(Refusal):
                player.call(function, views)
            if not recorder.decided:
                break
    return recorder.launches


def host_launches(op: Op, size: int | None = None) -> list[HostLaunch]:
    """Those of a kernel or of a dispatch, in order. `size` stands for each dynamic extent of the inputs."""
    return list(_launches_in(op.piece, size).get(op, ()))


def check_arguments(function: Op, arguments: Sequence[Any]) -> None:
    """Raises the `Refusal` that a real play would, if an argument has the wrong shape or type."""
    try:
        play(Player(Recorder(), MAX_OPS), function, arguments)
    except Refusal as refusal:
        if refusal.op and refusal.op.name == "hal.buffer_view.assert":
            raise
