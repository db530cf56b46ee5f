"""The flags with which a searched launch runs again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.influences import SPEC, Setting, influences_in
from spirv_mlir.kernel.launch.arrays import Given, Spelling
from spirv_mlir.kernel.launch.kernels import kernels_in
from spirv_mlir.kernel.launch.request import Request, Triple
from spirv_mlir.kernel.launch.resolver import Launch, Plan
from spirv_mlir.kernel.launch.values import written_value


def pinned(plan: Plan, launch: Launch, data: str) -> Request:
    """Gives every part that the plan leaves open, and that matters, as the launch has it."""
    parts = plan.open
    numbers = {each: written_value(launch, each) for each in parts.parameters}
    can_tell = influences_in(launch.function, launch.spec).subgroup_ops
    changed = [n for n in parts.spec if launch.spec[n] != plan.launch.spec[n]]
    return Request(
        groups=launch.groups if parts.groups else None,
        workgroup_size=launch.workgroup_size if parts.axes else None,
        subgroup_size=launch.subgroup_size if parts.subgroup_size and can_tell else None,
        push_numbers={each.name: text for each, text in numbers.items() if each.slot is None},
        uniform_numbers={each.name: text for each, text in numbers.items() if each.slot is not None},
        spec={str(n): written_value(launch, Setting(SPEC, n)) for n in changed},
        data=data or None,
    )


def naming(function: Op, request: Request, modules: Sequence[Op]) -> Request:
    """The request with `--module` and `--entry` where it takes them to pick this kernel."""
    module = function.module
    assert module is not None
    is_only = [each for each in modules if kernels_in(each)] == [module]
    return request._replace(
        module=None if is_only else str(modules.index(module)),
        entry=function.form.symbol if len(kernels_in(module)) > 1 else None,
    )


def _triple(numbers: Triple | None) -> str | None:
    return numbers and ",".join(map(str, numbers)).removesuffix(",1").removesuffix(",1")


def _assignments(numbers: Mapping[str, str]) -> str:
    return ",".join(f"{name}={text}" for name, text in numbers.items())


def _written(arrays: Iterable[tuple[str, Given]]) -> Iterator[str]:
    """An array from Python has no spelling, and is left out."""
    for start, array in arrays:
        if isinstance(array, Spelling):
            contents = f"@{array.path}" if array.path else array.contents
            shape = "x".join(map(str, (*array.shape, array.element))) if array.element else ""
            yield start + "=".join(filter(None, (shape, contents)))


def flags_of(request: Request) -> list[str]:
    """The words that `request_of` reads as this request."""
    flags: dict[str, Iterable[object]] = {
        "module": [request.module],
        "entry": [request.entry],
        "groups": [_triple(request.groups)],
        "workgroup-size": [_triple(request.workgroup_size)],
        "subgroup-size": [request.subgroup_size],
        "buffer": _written((f"{slot}=", array) for slot, array in request.buffers.items()),
        "alias": (f"{slot}={other}" for slot, other in request.aliases.items()),
        "push": [
            *_written(("", each) for each in request.push_arrays or ()),
            _assignments(request.push_numbers),
        ],
        "uniform": [_assignments(request.uniform_numbers)],
        "spec": [_assignments(request.spec)],
        "expect": _written((f"{slot}=", array) for slot, array in request.expect.items()),
        "rtol": [request.rtol],
        "atol": [request.atol],
        "max-steps": [request.max_steps],
        "assume": request.assume,
        "data": [request.data],
        "launches": [request.launches],
    }
    given = ((flag, value) for flag, values in flags.items() for value in values if value not in (None, ""))
    return [word for flag, value in given for word in (f"--{flag}", str(value))]
