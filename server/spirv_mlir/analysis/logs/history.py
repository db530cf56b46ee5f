"""Follows each op through a log, so that every dump can be compared with the last earlier sight of it.

A function may last have been seen inside a dump of its module. A module's last sight is its last dump with
the later dumps of its functions put in, so that a pass is credited only with what it did itself.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from spirv_mlir.analysis.logs.dumps import Dump, dumps_in
from spirv_mlir.analysis.logs.outline import MODULE, SPIRV_MODULE, Outline, Outliner, Unit
from spirv_mlir.analysis.spelling import without_locations, without_names
from spirv_mlir.text.interruption import checkpoint
from spirv_mlir.text.noise import end_of_ir, without_colours

if TYPE_CHECKING:
    from spirv_mlir.model.document import Document

# IREE marks the module inside an executable so. No other module is the same one under new names.
_INNER_MODULE = "hal.executable.target ="
# How many ops of one kind and name are weighed against a dump by their lines.
_MOST_RIVALS = 64


class Sight(NamedTuple):
    """An op as a dump showed it. `children`, if any, are later sights of some of its own."""

    dump: int
    unit: Unit
    whole: int
    children: tuple[Sight, ...] = ()

    def dumps(self) -> set[int]:
        return {self.dump}.union(*(child.dumps() for child in self.children))

    def stretches(self) -> Iterator[tuple[int, slice]]:
        """The parts of dumps that make up its text."""
        if not self.children:
            yield self.dump, slice(self.unit.start, self.unit.end)
            return
        for gap, child in zip(self.unit.gaps(), [*self.children, None]):
            yield self.dump, gap
            yield from child.stretches() if child else ()

    def walk(self) -> Iterator[Sight]:
        yield self
        for child in self.children or (Sight(self.dump, each, each.whole) for each in self.unit.children):
            yield from child.walk()


class Step(NamedTuple):
    """A dump, and the last earlier sight of the op that it shows.

    Since that op was last shown whole, dumps of its parts may have changed it. `stages` has their numbers,
    each with the op as it then stood. If the op stands in a `spirv.module`, `around` is that module
    before and after this dump. `program` is the outermost op around it after this dump, if it has one.
    """

    dump: Dump
    outline: Outline
    earlier: Sight | None
    stages: Sequence[tuple[int, Sight]] = ()
    around: tuple[Sight, Sight] | None = None
    program: Sight | None = None

    @property
    def changed(self) -> bool | None:
        return self.earlier.whole != self.outline.top.whole if self.earlier else None

    @property
    def sight(self) -> Sight:
        return Sight(self.dump.number, self.outline.top, self.outline.top.whole)

    @property
    def subject(self) -> str:
        """The op that the pass ran on."""
        return self.dump.header.scope or str(self.outline.top)


class _Known:
    """An op of the program as the log has it so far."""

    def __init__(self, dump: int, unit: Unit, parent: _Known | None) -> None:
        self.sight, self.parent = Sight(dump, unit, unit.whole), parent
        self.children = [_Known(dump, child, self) for child in unit.children]
        # The symbols inside it, which tell ops without a name of their own apart.
        self.symbols = _symbols(unit)
        self.lines: set[int] | None = None
        self.stages: list[tuple[int, Sight]] = []

    def walk(self) -> Iterator[_Known]:
        yield self
        for child in self.children:
            yield from child.walk()


def _symbols(unit: Unit) -> set[str]:
    return (
        {each.symbol for each in unit.walk() if each.symbol and each is not unit} if unit.children else set()
    )


class History:
    """Steps are worked out in order, as far as they are asked for. An interruption loses none."""

    def __init__(
        self, lines: Sequence[str], outliner: Outliner | None = None, cuts: Sequence[int] | None = None
    ) -> None:
        self.lines, self.dumps = lines, dumps_in(lines, cuts)
        self.outliner = outliner or Outliner()
        self._steps: list[Step] = []
        # By kind and symbol, the one seen last at the end.
        self._known: dict[tuple[str, str], dict[_Known, None]] = {}
        self.text = lru_cache(8)(self._text)

    def _text(self, number: int) -> str:
        return self.dumps[number].text(self.lines)

    def step(self, number: int) -> Step:
        while len(self._steps) <= number:
            checkpoint()
            self._steps.append(self._take(self.dumps[len(self._steps)]))
        return self._steps[number]

    def steps(self, start: int = 0) -> Iterator[Step]:
        return map(self.step, range(start, len(self.dumps)))

    def culprit(self, step: Step) -> Dump | None:
        """The dump whose pass made the change that a step shows, if the log tells."""
        if not step.changed or step.earlier is None:
            return None
        if not step.dump.header.is_before:
            return step.dump
        number, last = step.dump.number, max(step.earlier.dumps())
        # Passes have run on parts of the op that were made since, and that its last sight lacks.
        if any(self.step(each).earlier is None for each in range(last + 1, number)):
            last = number - 1
        return self.dumps[last] if self.dumps[last].header.is_before else None

    def blame(self, step: Step, was_checked: bool = True) -> str:
        """Says where something that is new at a step came from, or with no check before, was first seen."""
        culprit, header = self.culprit(step), step.dump.header
        when = f"{'before' if header.is_before else 'after'} `{header.name}`"
        # A file of `--mlir-print-ir-tree-dir` is a log of one dump, and cannot tell what came first.
        if len(self.dumps) == 1:
            return when
        cause = f"brought in by `{culprit.header.name}`" if culprit and was_checked else f"first seen {when}"
        return f"{cause}, dump {step.dump.number}"

    def outcome(self, step: Step) -> Step:
        """The step that shows what a dump's pass did: for a dump before a pass, the next of the same op."""
        number = step.dump.number
        later = self.steps(number + 1) if step.dump.header.is_before else ()
        return next((each for each in later if each.earlier and number in each.earlier.dumps()), step)

    def complaint(self, dump: Dump) -> str:
        """For a failed pass, the compiler's first error, which it writes before the dump."""
        above = self.dumps[dump.number - 1] if dump.number else None
        start = end_of_ir(self.lines, above.line + 1, above.end) if above else 0
        messages = self.lines[start : dump.line] if dump.header.has_failed else ()
        return next((line for line in map(without_colours, messages) if "error: " in line), "")

    def written(self, sight: Sight) -> Iterator[tuple[str, Outline]]:
        """The stretches of text that make up a sight, each with the outline of the dump that it is from."""
        return ((self.text(dump)[part], self.step(dump).outline) for dump, part in sight.stretches())

    def lines_of(self, sight: Sight) -> Iterator[int]:
        """The log's line for each line of `standalone`."""
        for dump, part in sight.stretches():
            text = self.text(dump)
            first = self.dumps[dump].line + 1 + text.count("\n", 0, part.start)
            if part.start < part.stop:
                yield from range(first, first + text[part].rstrip("\n").count("\n") + 1)

    def standalone(self, sight: Sight) -> str:
        """A sight as one text, which needs no alias and has no locations."""
        stretches = [
            outline.aliases.expanded(without_locations(text)) for text, outline in self.written(sight)
        ]
        return "\n".join(text.rstrip("\n") for text in stretches if text)

    def mentions(self, sight: Sight, wanted: str) -> bool:
        return any(
            wanted in text or wanted in outline.aliases.expanded(text)
            for text, outline in self.written(sight)
        )

    def _take(self, dump: Dump) -> Step:
        outline = self.outliner.outline(self.text(dump.number))
        old = self._same_op(dump, outline.top)
        new = _Known(dump.number, outline.top, old.parent if old else None)
        for each in old.walk() if old else ():
            del self._known[each.sight.unit[:2]][each]
        for each in new.walk():
            rivals = self._known.setdefault(each.sight.unit[:2], {})
            if each is not new and each.sight.unit.symbol:
                self._forget_strays(rivals, each)
            rivals[each] = None
        around = None
        if old and (parent := new.parent):
            was = parent.sight
            parent.children[parent.children.index(old)] = new
            _bring_up_to_date(parent, dump.number)
            around = (was, parent.sight) if was.unit.kind == SPIRV_MODULE else None
        if old is None:
            return Step(dump, outline, None)
        outermost = new.parent
        while outermost and outermost.parent:
            outermost = outermost.parent
        return Step(dump, outline, old.sight, old.stages, around, outermost.sight if outermost else None)

    def _forget_strays(self, rivals: dict[_Known, None], found: _Known) -> None:
        """A function that was first seen by itself has now been seen in its module."""
        if found.sight.unit.is_function:
            for stray in [each for each in rivals if each.parent is None]:
                del rivals[stray]

    def _same_op(self, dump: Dump, unit: Unit) -> _Known | None:
        rivals = list(reversed(self._known.get(unit[:2], {})))
        if symbols := _symbols(unit):
            shares = [len(symbols & each.symbols) / len(symbols | each.symbols) for each in rivals]
            if most := max(shares, default=0):
                rivals = [each for each, share in zip(rivals, shares) if share == most]
            else:
                head = self.text(dump.number)[unit.start :].partition("\n")[0]
                is_root = unit.kind in (MODULE, "") and _INNER_MODULE not in head
                is_unique = bool(unit.symbol) and not unit.kind.endswith("variant")
                rivals = [
                    each for each in rivals if is_unique or not each.symbols or (is_root and not each.parent)
                ]
        if len(rivals) < 2:
            return rivals[0] if rivals else None
        if same := next((each for each in rivals if each.sight.whole == unit.whole), None):
            return same
        lines = _line_hashes(self.text(dump.number)[unit.start : unit.end])
        return max(rivals[:_MOST_RIVALS], key=lambda each: self._likeness(each, lines))

    def _likeness(self, known: _Known, lines: set[int]) -> float:
        if known.lines is None:
            known.lines = _line_hashes(self.standalone(known.sight))
        return len(lines & known.lines) / len(lines | known.lines)


def history_of(document: Document, outliner: Outliner | None = None) -> History:
    """It keeps the lines as they are now, whatever edits follow."""
    return History(list(document.lines), outliner, [section.start - 1 for section in document.sections[1:]])


def _line_hashes(text: str) -> set[int]:
    return {hash(line.strip()) for line in without_names(without_locations(text)).split("\n")}


def _bring_up_to_date(known: _Known | None, dump: int) -> None:
    while known:
        children = tuple(child.sight for child in known.children)
        whole = hash((known.sight.unit.own, *(child.whole for child in children)))
        sight = known.sight._replace(whole=whole, children=children)
        if whole != known.sight.whole:
            known.stages.append((dump, sight))
        known.sight, known.lines = sight, None
        known = known.parent
