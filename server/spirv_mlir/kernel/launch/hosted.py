"""What the host functions in the same file say of a kernel's launch."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

from spirv_mlir.analysis.bindings import Slot
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.host.program import may_be_dispatched
from spirv_mlir.kernel.launch.inputs import Parameter, parameters_of
from spirv_mlir.kernel.launch.request import Triple

# Each dynamic extent of a model's inputs is tried at these: less than a tile, more than one, exactly some.
_DYNAMIC_SIZES = (3, 100, 1, 64)
# A count or a size past this shows that the model cannot take the size that was tried.
_NONSENSE = 2**31 - 1
Key = TypeVar("Key")
Value = TypeVar("Value")


class Hosted(NamedTuple):
    """One launch by the host, as far as it is known."""

    groups: Triple | None
    threads: Triple | None
    parameters: Mapping[Parameter, int]
    binding_sizes: Mapping[Slot, int]
    # Each slot that is bound to the very range of an earlier one.
    aliases: Mapping[Slot, Slot]
    is_whole: bool

    def allows(self, groups: Triple | None, parameters: Mapping[Parameter, int]) -> bool:
        """Whether nothing that is known of it differs from these."""
        return (groups is None or self.groups in (None, groups)) and all(
            self.parameters.get(each, bits) == bits for each, bits in parameters.items()
        )


def hosted_launches(function: Op, size: int | None = None) -> list[Hosted]:
    """Without a `size`, all that follows from a dynamic extent is left out."""
    if not may_be_dispatched(function):
        return []
    from spirv_mlir.kernel.host.launches import host_launches  # Most files have no host function.

    found = []
    for launch in host_launches(function, size):
        words: dict[object, int] = {
            (None, 4 * n, 4): word for n, word in enumerate(launch.push) if word is not None
        }
        places = {each: (each.slot, each.offset, each.size) for each in parameters_of(function)}
        parameters = {each: word for each, place in places.items() if (word := words.get(place)) is not None}
        ranges = {(0, n): each for n, each in enumerate(launch.bindings) if each.size is not None}
        holders = {each: slot for slot, each in reversed(ranges.items())}
        sizes = {slot: -(-(each.size or 0) // 4) * 4 for slot, each in ranges.items()}
        aliases = {slot: holders[each] for slot, each in ranges.items() if holders[each] != slot}
        if size is None or max([0, *(launch.groups or ()), *sizes.values()]) < _NONSENSE:
            found.append(Hosted(launch.groups, launch.threads, parameters, sizes, aliases, launch.is_whole))
    return found


def real_launches(function: Op) -> list[Hosted]:
    """Those that need no dynamic extent, and after them the others at each size that is tried."""
    static = hosted_launches(function)
    whole = [each for each in static if each.is_whole]
    if len(whole) == len(static):
        return whole
    dynamic = (each for size in _DYNAMIC_SIZES for each in hosted_launches(function, size))
    return whole + [each for each in dynamic if each not in whole]


def is_wholly_hosted(function: Op) -> bool:
    """Whether the model's dynamic extents are all that its launches depend on."""
    return all(each.is_whole for each in real_launches(function))


def _common(mappings: Sequence[Mapping[Key, Value]]) -> dict[Key, Value]:
    return {
        key: value for key, value in mappings[0].items() if all(each.get(key) == value for each in mappings)
    }


def agreed(launches: Sequence[Hosted]) -> Hosted:
    """The parts that all these launches have in common."""
    if not launches:
        return Hosted(None, None, {}, {}, {}, False)
    first = launches[0]
    return first._replace(
        groups=first.groups if len({each.groups for each in launches}) == 1 else None,
        threads=first.threads if len({each.threads for each in launches}) == 1 else None,
        parameters=_common([each.parameters for each in launches]),
        binding_sizes=_common([each.binding_sizes for each in launches]),
        aliases=_common([each.aliases for each in launches]),
    )


def binding_sizes(function: Op, groups: Triple, parameters: Mapping[Parameter, int]) -> Mapping[Slot, int]:
    """The bytes of each binding, if the host makes this very launch whatever its inputs.

    Dynamic extents are tried all alike, which a model may not allow, so nothing is held to those sizes.
    """
    same = [each for each in hosted_launches(function) if each.is_whole and each.allows(groups, parameters)]
    return (
        {slot: max(each.binding_sizes.get(slot, 0) for each in same) for slot in same[0].binding_sizes}
        if same
        else {}
    )
