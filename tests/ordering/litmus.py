"""Turns litmus tests, in the notation of KhronosGroup/Vulkan-MemoryModel, into kernels and runs them.

python -m tests.ordering.litmus Vulkan-MemoryModel/alloy/tests
"""

import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import spirv_mlir
from tests.ordering.programs import (
    BUFFER,
    DEVICE,
    SUBGROUP,
    TILE,
    WORKGROUP,
    Program,
    Step,
    kernel_of,
    racing_steps,
)
from tests.ordering.reference import Execution

_SCOPES = {"scopesg": SUBGROUP, "scopewg": WORKGROUP, "scopeqf": DEVICE, "scopedev": DEVICE}
_SIZE, _SUBGROUP_SIZE = 8, 2


class NoKernel(Exception):
    pass


def _threads(lines):
    """For each invocation's number: its instructions, each as its flags and its further words."""
    threads, group, subgroup, lane = {}, -1, -1, -1
    for head, *words in lines:
        if head == "NEWWG":
            group, subgroup = group + 1, -1
        elif head == "NEWSG":
            subgroup, lane = subgroup + 1, -1
        elif head == "NEWTHREAD":
            lane += 1
        elif head.islower():
            invocation = group * _SIZE + subgroup * _SUBGROUP_SIZE + lane
            threads.setdefault(invocation, []).append((set(head.split(".")), [w for w in words if w != "="]))
    return threads


def _is_read(flags):
    return bool(flags & {"ld", "rmw"})


def _interleaving(threads, memory, checked):
    """An order in which each `checked` read finds the value that the test names, or None."""
    if not any(threads.values()):
        return []
    for invocation, (first, *_) in ((key, left) for key, left in threads.items() if left):
        flags, words = first
        together = [invocation]
        if "cbar" in flags:
            together = [key for key, left in threads.items() if first in left]
            if any(threads[key][0] != first for key in together):
                continue
        if any(first is each for each in checked) and memory.get(words[0], "0") != words[1]:
            continue
        written = {words[0]: words[-1]} if flags & {"st", "rmw"} else {}
        rest = {key: left[key in together :] for key, left in threads.items()}
        if (later := _interleaving(rest, memory | written, checked)) is not None:
            return [(together, flags, words), *later]
    return None


def _step(program, invocations, flags, words, storages, cells):
    scope = max((_SCOPES[flag] for flag in flags if flag in _SCOPES), default=0)
    step = Step(
        "fence", tuple(invocations), scope=scope, releases="rel" in flags, acquires="acq" in flags,
        classes=frozenset(storage for name, storage in storages.items() if f"sem{name}" in flags),
        makes_available="semav" in flags, makes_visible="semvis" in flags,
    )  # fmt: skip
    if "cbar" in flags:
        if scope == DEVICE:
            raise NoKernel("a control barrier between workgroups")
        return replace(
            step, kind="barrier", execution=scope, invocations=program.around(invocations[0], scope)
        )
    if "membar" in flags:
        return step
    kind = (
        "exchange"
        if "rmw" in flags or flags >= {"ld", "st"}
        else "atomic " * ("atom" in flags) + ("load" if "ld" in flags else "store")
    )
    storage = storages["sc0" if "sc0" in flags else "sc1"]
    is_private = not flags & {"atom", "rmw", "av", "vis", "nonpriv"}
    return replace(
        step, kind=kind, storage=storage, cell=cells.setdefault(words[0], len(cells)), is_private=is_private
    )


def program_of(text):
    """The test as a program, and whether a location had to move to a buffer for two workgroups to share it."""
    lines = [line.split() for line in re.split(r"//.*|[;\n]", text) if line.strip()]
    heads = Counter(line[0] for line in lines)
    if heads["SSW"] or heads["NEWQF"] > 1:
        raise NoKernel("several dispatches or queues")
    if heads["SLOC"]:
        raise NoKernel("one location in two storage classes")
    threads = _threads(lines)
    checked = [each for left in threads.values() for each in left if _is_read(each[0]) and len(each[1]) > 1]
    # One that races may name a stale value for its last read, which no order of whole steps gives.
    order = _interleaving(threads, {}, checked) or _interleaving(threads, {}, checked[:-1])
    program, cells = Program((), groups=heads["NEWWG"], size=_SIZE, subgroup_size=_SUBGROUP_SIZE), {}
    steps = [_step(program, *each, {"sc0": BUFFER, "sc1": TILE}, cells) for each in order]
    tiles = {(step.cell, step.invocations[0] // _SIZE) for step in steps if step.storage == TILE}
    moved = {cell for cell, count in Counter(cell for cell, _ in tiles).items() if count > 1}
    steps = [replace(step, storage=BUFFER) if step.cell in moved else step for step in steps]
    return replace(program, steps=tuple(steps)), bool(moved)


def races_by_verdict(text):
    """What the test says, for a device with availability chains."""
    verdicts = [
        line for line in text.splitlines() if line.startswith("SATISFIABLE") and "NOCHAINS" not in line
    ]
    if not any("#dr" in line for line in verdicts):
        raise NoKernel("no verdict on races, only on an outcome that cannot happen")
    return any("#dr>0" in line for line in verdicts)


def races_in_run(program):
    text = kernel_of(program)
    return bool(racing_steps(text, spirv_mlir.run(text).diagnostics))


def main(folder):
    counts = Counter()
    for path in sorted(Path(folder).glob("*.test")):
        text = path.read_text()
        try:
            wanted = races_by_verdict(text)
            program, is_moved = program_of(text)
            if bool(Execution(program).races()) != wanted:
                raise NoKernel(
                    "another verdict once its flag is in a buffer" if is_moved else "THE REFERENCE DIFFERS"
                )
        except NoKernel as reason:
            counts[f"left out: {reason}"] += 1
            print(f"{path.stem}: {reason}")
            continue
        agrees = races_in_run(program) == wanted
        counts[
            f"{'racing' if wanted else 'sound'}{', flag moved' * is_moved}: {'agree' if agrees else 'DIFFER'}"
        ] += 1
        if not agrees:
            print(f"{path.stem}: differs")
    for label, count in sorted(counts.items()):
        print(f"{count:3} {label}")
    return any("DIFFER" in label for label in counts)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
