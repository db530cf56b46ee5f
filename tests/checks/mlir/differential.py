"""Compares our verdict on a text with those of MLIR 22 and of the newer MLIR in iree-opt."""

import re
from random import Random
from typing import NamedTuple

from spirv_mlir.checks import analyse
from spirv_mlir.spec.ops import op_spec
from spirv_mlir.text.diagnostics import Severity
from tests.checks.mlir.instances import instances, seeds
from tests.checks.mlir.mutations import TYPES, mutate
from tests.checks.mlir.oracles import TOOLS, verdicts

# What we accept on purpose though both refuse it, since it is valid SPIR-V.
_VALID_SPIRV = re.compile("valid SPIR-V|SPIR-V allows")

# Where we differ on purpose; docs/reference/conformance.md gives the reasons.
_GUESTS_FAULT = re.compile(
    r"custom op '(?!spirv)[^']*' is unknown|Dialect `\w*' not found|'(?!spirv|func|builtin)\w+\.[\w.]+' op"
)
_NO_MEANING = re.compile(r"integer value too large|has no fixed size, so it cannot be built")
_EMPTY_FIELD = re.compile(r"(?:_size|_width) = [,>]")


class Disagreement(NamedTuple):
    kind: str
    text: str
    theirs: list
    ours: list

    def __str__(self):
        return "\n".join(
            [f"// {self.kind}", *(f"// {each}" for each in (*self.theirs, self.ours)), self.text]
        )


def _extent(text, first):
    """The lines of the op that starts on a line: it, and the deeper ones that follow before any region."""
    lines, last = text.split("\n"), first
    depth = [len(line) - len(line.lstrip()) for line in lines]
    while 0 < last < len(lines) and depth[last] > depth[first - 1] and not lines[last - 1].endswith("{"):
        last += 1
    return range(first, last + 1)


def _unknown_to_22(text):
    """MLIR lets an op that it lacks pass unread in generic form, which is no acceptance."""
    names = re.finditer(r'"(spirv\.[\w.]+)"\(', text)
    newer = [name for name in names if (spec := op_spec(name[1])) and spec.newer]
    return [(text.count("\n", 0, name.start()) + 1, "unknown op") for name in newer]


def _reuses_a_name_from_outside_functions(text, messages):
    name = re.search(r"redefinition of SSA value '(.*)'", messages)
    ops = (op for piece in analyse(text).pieces for op in piece.root.walk()) if name else ()
    return any(value.name == name[1] for op in ops if op.function is None for value in op.results)


def _is_departure(text, old, new, errors):
    messages = "\n".join([*(message for _, message in old.errors + new.errors), *(e.message for e in errors)])
    return bool(
        _GUESTS_FAULT.search(messages)
        or _NO_MEANING.search(messages)
        or _EMPTY_FIELD.search(text)
        or _reuses_a_name_from_outside_functions(text, messages)
    )


def _kind(text, old, new, errors, hints):
    if any(report.code == "internal-error" for report in errors + hints):
        return "a check failed"
    if _is_departure(text, old, new, errors):
        return None
    if old.crashed or new.crashed:
        return "false error" if errors and not (old.errors and new.errors) else None
    if not (old.errors and new.errors):
        if errors:
            return "false error"
        if bool(hints) == bool(old.errors or new.errors):
            return None
        return "false hint" if hints else "missed hint"
    lines = [{line for line, _ in verdict.errors} for verdict in (old, new)]
    if not errors:
        # Each may refuse another op, or one the types of a whole function: then no op is refused by both.
        excused = any(_VALID_SPIRV.search(hint.message) for hint in hints) or (
            hints and not lines[0] & lines[1]
        )
        return None if excused else "missed error"
    # A parser stops at its first fault, often a token late, and an op that does not parse hides others' faults.
    if not all("' op " in verdict.errors[0][1] for verdict in (old, new)) or any(
        each.code in ("syntax", "operand-count") for each in errors
    ):
        return None
    ours = {
        line + 1 for report in errors for line in range(report.range.start.line, report.range.end.line + 1)
    }
    theirs = {line for first in lines[0] | lines[1] for line in _extent(text, first)}
    return None if ours & theirs or 0 in theirs else "other line"


def disagreements(texts):
    for text, old, new in zip(texts, *(verdicts(tool, texts) for tool in TOOLS)):
        reports = analyse(text).reports()
        old = old._replace(errors=old.errors or _unknown_to_22(text))
        errors = [
            report
            for report in reports
            if report.severity == Severity.ERROR and report.code != "internal-error"
        ]
        hints = [report for report in reports if report.code in ("portability", "internal-error")]
        if kind := _kind(text, old, new, errors, hints):
            ours = [(report.range.start.line + 1, report.code, report.message) for report in errors + hints]
            yield Disagreement(kind, text, [old.errors[:2], new.errors[:2]], ours[:3])


def reprinted(texts, *flags):
    """The texts as each release that accepts them prints them."""
    printed = [
        verdict.printed for tool in TOOLS for verdict in verdicts(tool, texts, *flags) if not verdict.errors
    ]
    # Neither can read its own generic form of a graph.
    return [text for text in dict.fromkeys(printed) if '"spirv.ARM.Graph"' not in text]


def valid_texts():
    """Lists to draw from equally: single ops and whole modules, each in generic and in custom form."""
    single = [str(instance) for instance in instances()]
    return [single, reprinted(single), seeds(), reprinted(seeds(), "--mlir-print-op-generic")]


def retypings():
    """Each op's instance, with each of its types in turn replaced by every type that the mutations know."""
    for instance in instances():
        for old in dict.fromkeys([*instance.operands, *instance.results]):
            for new in TYPES:
                if new != old:
                    yield str(instance.retyped(old, new))


def mutants(groups, seed, count):
    random = Random(seed)
    return [mutate(random, random.choice(random.choice(groups))) for _ in range(count)]
