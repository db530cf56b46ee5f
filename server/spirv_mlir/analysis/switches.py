"""How the cases of a switch may fall through, in text and in a binary alike."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar


class _Named(Protocol):
    @property
    def name(self) -> str | None: ...


Block = TypeVar("Block", bound=_Named)


def fall_through_faults(
    header: Block,
    targets: Sequence[Block],
    successors: Callable[[Block], Iterable[Block]],
    is_inside: Callable[[Block], bool],
) -> Iterator[tuple[Block, str]]:
    """Each block whose branch is at fault, with the reason. `targets` starts with the default."""
    default, *listed = targets
    heads = dict.fromkeys(filter(is_inside, targets))
    owners: dict[Block, Block] = {}
    falls: dict[Block, Block] = {}
    for head in heads:
        pending = [head]
        for block in pending:
            for target in filter(is_inside, successors(block)):
                if target is head:
                    continue
                if target in heads:
                    if (
                        falls.setdefault(head, target) is not target
                        or owners.setdefault(target, head) is not head
                    ):
                        yield block, "a case can fall through to only one other, and be entered from only one"
                elif target not in owners:
                    owners[target] = head
                    pending.append(target)
                elif owners[target] is not head:
                    yield block, f"two cases meet in `{target.name}`; they may meet only in the merge block"
    order = [block for index, block in enumerate(listed) if listed[index + 1 : index + 2] != [block]]
    for case, following in zip(order, [*order[1:], None]):
        reached = falls.get(case)
        if reached is default and default not in listed:
            reached = falls.get(default)
        if reached and reached is not following:
            yield header, f"`{case.name}` falls through to `{reached.name}`, which must then be the next case"
