"""Works out the findings whose codes this package declares."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from spirv_mlir.analysis.lit.commands import FileCheck, commands_of, file_checks
from spirv_mlir.analysis.lit.directives import SUFFIXES, Directive, directives_for
from spirv_mlir.checks.lit.malformed import malformation
from spirv_mlir.ir.ops import Part
from spirv_mlir.spec.ops import khronos_instruction, op_rows
from spirv_mlir.text.diagnostics import Diagnostic, change_to
from spirv_mlir.text.statement import Page, Span
from spirv_mlir.text.wording import nearest, shortened

Findings = Iterator[Diagnostic]

# An op's name starts with a capital, or has `mlir.`. Other words after `spirv.` are attributes.
_OP = r"(?<![\w.$#!@%/-])spirv\.(?:[A-Z]|mlir\.)[\w.]*"
_LOOKALIKE = r"\s*//+\s*([A-Za-z][\w-]*)(\s*:|;|(?=\s|$))(.*)"
# How people switch a directive off on purpose.
_SWITCHED_OFF = r"TODO|FIXME|XXX|[A-Z_]+-?CHECK|C?[_-]?HECK(?<!CHECK)"
_LOOKS_LIKE_IR = r"\s*(?:[%@^#!}]|\[\[|\{\{|\w+\.\w)"
_PROSE = r"(?: [a-z]+,?){3}(?: |\.?$)"


def _span(lines: Sequence[str], line: int, start: int, end: int) -> Span:
    return Span(start, end, Part(lines[line].replace("%", " "), [], Page(line), 0, 0))


def findings(lines: Sequence[str]) -> Findings:
    runs = file_checks(commands_of(lines))
    read: dict[int, Directive] = {}
    told = set()
    for run in {run._replace(line=0): run for run in reversed(runs) if not run.is_opaque}.values():
        directives = directives_for(run, lines)
        read.update((directive.line, directive) for directive in directives)
        for line, start, end, code, message in _refusals(run, directives, lines):
            if (line, start, message) not in told:
                told.add((line, start, message))
                yield Diagnostic(_span(lines, line, start, end), message, code=code)
    written = {
        name for line in lines if "spirv." in line for name in re.findall(_OP, line.partition("//")[0])
    }
    for directive in read.values():
        yield from _unknown_ops(directive, lines, written)
    if runs and not any(run.is_opaque for run in runs):
        yield from _never_read(runs, read, lines)


def _refusals(
    run: FileCheck, directives: list[Directive], lines: Sequence[str]
) -> Iterator[tuple[int, int, int, str, str]]:
    used = {directive.prefix for directive in directives}
    for prefix in run.prefixes if run.needs_directives and not (run.allows_unused and used) else ():
        if prefix not in used:
            start = max(lines[run.line].rfind(prefix), 0)
            end = start + len(prefix) if start else len(lines[run.line])
            message = f"no directive has the prefix `{shortened(prefix)}`, so FileCheck fails"
            yield run.line, start, end, "check-unused-prefix", message
    defined, has_matched = set(run.defined), False
    for directive in directives:
        if fault := malformation(directive, lines[directive.line], has_matched):
            yield directive.line, directive.start, directive.pattern, "check-malformed", fault
        has_matched = has_matched or directive.suffix not in ("NOT", "DAG")
        if directive.suffix == "LABEL" and run.scopes_captures:
            defined = {name for name in defined if name[0] == "$" or name in run.defined}
        for name, start, end, defines, _ in directive.captures:
            if not defines and name not in defined and not fault:
                message = (
                    f"`{shortened(name)}` is not captured above; define it with `[[{shortened(name)}:.+]]`"
                )
                yield directive.line, start, end, "check-undefined-capture", message
            defined.add(name)


def _unknown_ops(directive: Directive, lines: Sequence[str], written: set[str]) -> Findings:
    line, hole_edges = lines[directive.line], {edge for hole in directive.holes for edge in hole}
    for found in re.compile(_OP).finditer(line, directive.pattern):
        name, (start, end) = found[0], found.span()
        if name in op_rows() or name in written or name.startswith("spirv.Tosa") or khronos_instruction(name):
            continue
        if start in hole_edges or any(first < start < last for first, last in directive.holes):
            continue
        # FileCheck matches part of a line, so a pattern may stop in the middle of a name.
        is_open = end in hole_edges or not line[end:].strip()
        if is_open and any(known.startswith(name) for known in op_rows()):
            continue
        outcome = "fail" if directive.suffix == "NOT" else "pass"
        span, guess = _span(lines, directive.line, start, end), nearest(name, op_rows())
        message = f"there is no op `{shortened(name)}`, so this check can never {outcome}"
        yield Diagnostic(span, message, fixes=[change_to(span, guess)] if guess else [])


def _never_read(runs: list[FileCheck], read: dict[int, Directive], lines: Sequence[str]) -> Findings:
    prefixes = {prefix for run in runs for prefix in run.prefixes}
    comments = {prefix for run in runs for prefix in run.comment_prefixes}
    names = {f"{prefix}{suffix}" for prefix in prefixes for suffix in ("", *(f"-{s}" for s in SUFFIXES))}
    for number, line in enumerate(lines):
        found = re.match(_LOOKALIKE, line) if number not in read and "//" in line else None
        if found is None or found[1] in comments:
            continue
        word, colon, rest = found.groups()
        span = _span(lines, number, found.start(1), found.end(2))
        if (
            word in names
            and rest.strip()
            and (colon or re.match(_LOOKS_LIKE_IR, rest) or not (word in prefixes or re.match(_PROSE, rest)))
        ):
            message = f"FileCheck passes over `{word}` unless a colon follows it directly"
            yield Diagnostic(span, message, fixes=[change_to(span, f"{word}:")], code="check-never-read")
        elif colon == ":" and word not in names and (meant := _meant(word, rest, names)):
            message = f"no RUN line makes `{shortened(word)}` a directive, so this is never checked"
            fixes = [change_to(span, f"{meant}:")] if meant != word else []
            yield Diagnostic(span, message, fixes=fixes, code="check-never-read")


def _meant(word: str, rest: str, names: set[str]) -> str | None:
    """The directive that a word is a slip for; or the word, if it is one with a prefix that no run has."""
    if re.match(_SWITCHED_OFF, word) or not (word.isupper() or re.match(_LOOKS_LIKE_IR, rest)):
        return None
    plain = word.upper().replace("_", "-")
    for name in sorted(names):
        if _is_slip(plain, name.upper().replace("_", "-")):
            return name
    is_directive = word == "CHECK" or re.fullmatch(rf"[A-Z][A-Z0-9_]*-(?:{'|'.join(SUFFIXES)})", word)
    return word if is_directive and not re.match("CHECK[A-Z_]", word) else None


def _is_slip(typed: str, meant: str) -> bool:
    """One letter wrong, missing or spare, or two swapped. One added at either end is on purpose."""
    if typed == meant:
        return True
    if len(meant) < 5 or abs(len(typed) - len(meant)) > 1 or meant in typed or typed == meant[1:]:
        return False
    at = next((n for n, (a, b) in enumerate(zip(typed, meant)) if a != b), min(len(typed), len(meant)))
    a, b = typed[at:], meant[at:]
    if a[:1].isdigit() or b[:1].isdigit():
        return False
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[:2] == b[1::-1] and a[2:] == b[2:])
