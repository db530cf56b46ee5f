"""The launches that `lint` and the editor take a function through."""

from __future__ import annotations

from spirv_mlir.analysis.entry_points import is_entry, workgroup_size
from spirv_mlir.ir.layout import PACKED
from spirv_mlir.ir.ops import FUNCTIONS, Op, Piece
from spirv_mlir.ir.queries import file_query, function_query
from spirv_mlir.kernel.launch.comments import Comment, comment_request, comments_in, kernel_comments
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import (
    DEFAULT_SUBGROUP_SIZE,
    Launch,
    Numbers,
    Open,
    Plan,
    resolve,
    stated_subgroup_size,
)
from spirv_mlir.kernel.program import program_of
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.kernel.walk.machine.control import walked
from spirv_mlir.kernel.walk.machine.state import Loops, Observer, Setup, Walk

_MAX_SUBGROUP_SIZE = 1024


@file_query
def _comments(piece: Piece) -> list[Comment]:
    return comments_in(piece.lines)


def _commented_plan(function: Op, flags: str) -> Plan:
    """No file that a comment names is read, so what it would give stays open. Raises `Refusal`."""
    request = Request()
    for comment in kernel_comments(function, _comments(function.piece)):
        request = comment_request(comment).over(request)
    if request.entry not in (None, function.form.symbol, f"@{function.form.symbol}") and is_entry(function):
        request = Request()
    if flags:
        request = comment_request(Comment(0, flags)).over(request)
    if not is_entry(function):
        # It need not use all that its kernel is given.
        shape = {name: getattr(request, name) for name in ("workgroup_size", "subgroup_size", "spec")}
        request = Request(**shape)
    return resolve(function, request)


@function_query
def _outcome(function: Op, flags: str) -> Plan | str:
    try:
        return _commented_plan(function, flags)
    except Refusal as refusal:
        return str(refusal)


def launch_fault(function: Op, flags: str = "") -> str | None:
    """What is wrong with a kernel's `run` comments, or with more `flags` that override them."""
    outcome = _outcome(function, flags)
    if isinstance(outcome, Plan):
        return None
    return outcome if flags or kernel_comments(function, _comments(function.piece)) else None


@function_query
def plan_of(function: Op, flags: str = "") -> Plan | None:
    """Leaves out comments that have a fault. None for what is no function with a body, or has no launch."""
    if function.name not in FUNCTIONS or not function.body or function.form.broken:
        return None
    if function.module:
        try:
            outcome = _outcome(function, flags)
            plan = outcome if isinstance(outcome, Plan) else resolve(function, Request())
        except Refusal:
            return None
    else:
        size, lanes = workgroup_size(function), stated_subgroup_size(function)
        x, y, z = size or (1, 1, 1)
        launch = Launch(function, (1, 1, 1), (x, y, z), lanes or DEFAULT_SUBGROUP_SIZE, Numbers(), Numbers())
        plan = Plan(
            launch, Open(True, () if size else (0, 1, 2), not lanes, (), ()), Request(), {}, {}, {}, []
        )
    if not 0 < plan.launch.subgroup_size <= _MAX_SUBGROUP_SIZE:
        plan = plan._replace(launch=plan.launch._replace(subgroup_size=DEFAULT_SUBGROUP_SIZE))
    return plan


def likely_launch(plan: Plan) -> Launch:
    """With a guess for an open workgroup size. Raises `Refusal`."""
    if not plan.open.axes:
        return plan.launch
    from spirv_mlir.kernel.launch.guesses import sized_launch  # Most kernels fix their size.

    return sized_launch(plan)


def walk_any_workgroup(plan: Plan, loops: Loops, *observers: Observer) -> Walk | None:
    """Takes all that the host may choose as unknown, so that what it shows holds for every launch.

    Nothing is added to the sizes of types for alignment, since a driver need not add it.
    """
    function = plan.launch.function
    launch, has_size = plan.launch, bool(plan.request.workgroup_size or workgroup_size(function))
    knows = not plan.open.groups, has_size, not plan.open.spec
    try:
        launch = (
            likely_launch(plan) if has_size else launch._replace(workgroup_size=(launch.subgroup_size, 1, 1))
        )
        program = program_of(function, launch.spec)
    except Refusal:
        return None
    return walked(program, Setup(launch, PACKED, None, loops, plan.aliases, *knows), observers)
