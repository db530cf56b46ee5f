"""Bank conflicts in words and pictures, for the editor and the command line alike."""

from __future__ import annotations

from spirv_mlir.ir.attributes import SymbolRefAttr
from spirv_mlir.ir.ops import Op
from spirv_mlir.kernel.banks.accesses import Access
from spirv_mlir.kernel.banks.groups import Buffer
from spirv_mlir.kernel.banks.rule import WORD, phase_ways, words_at
from spirv_mlir.kernel.walk.values.estimates import FIRST_ROUND, STAND_IN
from spirv_mlir.text.wording import counted

MODEL_NOTE = "This is a model of the hardware, not a measurement."
_BANKS_ACROSS = 16
_MAX_TURNS = 8


def function_name(function: Op) -> str:
    return str(SymbolRefAttr(function.form.symbol or ""))


def degree(ways: int) -> str:
    return "no bank conflict" if ways == 1 else f"{ways}-way bank conflict"


def sizes(buffer: Buffer) -> str:
    size = "no fixed size" if buffer.size is None else counted(buffer.size, "byte")
    return f"{size}, minimum block size {buffer.min_block_size}"


def setting(access: Access) -> str:
    """The machine that the figure holds for, and what was assumed on the way."""
    pattern, subgroup = access.pattern, access.pattern.subgroup
    active = sum(pattern.active)
    if not active:
        return "No lane gets here."
    lanes = counted(active, "lane") if active == len(subgroup) else f"{active} of {len(subgroup)} lanes"
    index = subgroup.start // access.subgroup_size
    text = f"{lanes} of subgroup {index}, {counted(pattern.width, 'byte')} each, "
    text += f"on {counted(pattern.banks, 'bank')} of {WORD} bytes"
    if len(pattern.phases) > 1:
        text += f", in phases of {counted(pattern.phase_lanes, 'lane')}"
    if access.basis & STAND_IN:
        text += ". Run-time values that all lanes share count as 0"
    if access.basis & FIRST_ROUND:
        text += ". Loops are taken on their first pass"
    return text + "."


def _cell(lanes: list[int]) -> str:
    return f"{lanes[0]}+" if len(lanes) > 1 else str(lanes[0])


def drawing(access: Access) -> list[str]:
    """The worst phase: a column for each bank, and in it a lane for each word that the bank must serve."""
    pattern = access.pattern
    if not pattern.phases:
        return []
    model = pattern.width, pattern.banks
    phase = max(pattern.phases, key=lambda lanes: phase_ways([pattern.addresses[n] for n in lanes], *model))
    readers: dict[int, list[int]] = {}
    for lane in phase:
        for word in words_at(pattern.addresses[lane] + access.offset // WORD * WORD, pattern.width):
            readers.setdefault(word, []).append(lane)
    columns: list[list[str]] = [[] for _ in range(pattern.banks)]
    for word, lanes in readers.items():
        columns[word % pattern.banks].append(_cell(lanes))
    width = 1 + max(2, len(str(pattern.banks - 1)), *[len(cell) for column in columns for cell in column])
    lines = []

    def add(title: str, cells: list[str]) -> None:
        lines.append((f"{title:<7}" + "".join(cell.rjust(width) for cell in cells)).rstrip())

    for first in range(0, pattern.banks, _BANKS_ACROSS):
        part = columns[first : first + _BANKS_ACROSS]
        turns = max(map(len, part))
        if not turns:
            lines.append(f"banks {first} to {first + len(part) - 1} are idle")
            continue
        add("bank", [str(first + index) for index in range(len(part))])
        for turn in range(turns) if turns <= _MAX_TURNS else [0, 1, 2, None, turns - 1]:
            if turn is None:
                add("", [":" if len(column) > 3 else "" for column in part])
            else:
                add(f"turn {turn + 1}", [column[turn] if turn < len(column) else "." for column in part])
    shared = "; + marks a word that several lanes share" if any(len(n) > 1 for n in readers.values()) else ""
    return [*lines, f"(each number is a lane{shared})"]
