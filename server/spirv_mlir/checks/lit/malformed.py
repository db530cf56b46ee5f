"""Says why FileCheck would refuse a directive."""

from __future__ import annotations

import re

from spirv_mlir.analysis.lit.directives import Directive
from spirv_mlir.checks.lit.posix_regex import BadRegex, count_groups
from spirv_mlir.text.wording import shortened

_MAX_COUNT = 2**31 - 1
_MAX_BACK_REFERENCE = 9


def malformation(directive: Directive, line: str, has_matched: bool) -> str:
    """The reason, or "". `has_matched` says whether an earlier directive matches a line."""
    name = line[directive.start : directive.pattern].removesuffix(":")
    if fault := _bad_suffix(directive, line, name):
        return fault
    if bool(line[directive.pattern :].strip()) == (directive.suffix == "EMPTY"):
        return f"`{name}` takes no pattern" if directive.suffix == "EMPTY" else f"`{name}` needs a pattern"
    for start, end in directive.holes[-1:]:
        closer = "}}" if line[start] == "{" else "]]"
        if not line.endswith(closer, start + 2, end):
            return f"this pattern opens `{line[start : start + 2]}` and lacks its `{closer}`"
    if fault := _bad_hole(directive, line, name):
        return fault
    # A label may define a number, as long as it computes none.
    if directive.suffix == "LABEL" and any(
        line[start] == "[" and not re.fullmatch(r"\[\[#(%[^,]*,?)?\s*(\$?\w+\s*:)?\s*\]\]", line[start:end])
        for start, end in directive.holes
    ):
        return f"`{name}` cannot have a capture; move that to a `{directive.prefix}-SAME` line"
    if directive.suffix in ("NEXT", "SAME", "EMPTY") and not has_matched:
        return f"`{name}` must follow a directive that matches a line"
    return ""


def _bad_suffix(directive: Directive, line: str, name: str) -> str:
    prefix, suffix = directive.prefix, directive.suffix
    if suffix and name[len(prefix)] == "_":
        return f"FileCheck refuses `{shortened(name)}` as misspelt; write `{prefix}-{shortened(suffix)}`"
    if suffix.startswith("COUNT-"):
        count = re.fullmatch(r"COUNT-0*([1-9]\d{0,9})", suffix, re.ASCII)
        if not count or int(count[1]) > _MAX_COUNT:
            return f"`{shortened(name)}` needs a count from 1 to {_MAX_COUNT}; for none, write `{prefix}-NOT`"
        if line[directive.pattern - 1] != ":":
            return f"`{name}` needs a colon directly after its count"
    elif "-" in suffix:
        return f"FileCheck has no `{name}`, since `NOT` joins no other suffix; write `{prefix}-NOT`"
    return ""


def _bad_hole(directive: Directive, line: str, name: str) -> str:
    groups = 0
    group_of: dict[str, int] = {}
    for start, end in directive.holes:
        inside, shown, regex = line[start + 2 : end - 2], shortened(line[start:end]), None
        captures = [each for each in directive.captures if start <= each.start < end]
        if line[start] == "{":
            groups, regex = groups + ("|" in line[start:]), inside
        elif not captures and not re.fullmatch(r"#.*|@LINE([-+]\d+)?", inside):
            return (
                f"FileCheck takes `{shown}` for a capture, and it is none; "
                f"to match the brackets, write `{name}{{LITERAL}}:`, or `{{{{\\[}}}}[` for `[[`"
            )
        for capture in captures:
            if capture.defines:
                groups = group_of[capture.name] = groups + 1
                regex = None if capture.is_numeric else inside.partition(":")[2] or None
            elif capture.is_numeric and capture.name in group_of:
                return f"`{capture.name}` is a number that this line defines; use it on a later line"
            elif group_of.get(capture.name, 0) > _MAX_BACK_REFERENCE:
                return (
                    f"a line can use again only its first {_MAX_BACK_REFERENCE} captures and groups; "
                    f"move `{shown}` to a `{directive.prefix}-SAME` line"
                )
        try:
            groups += 0 if regex is None else count_groups(regex)
        except BadRegex as error:
            return f"`{shown}` is no POSIX regular expression: {error}"
    return ""
