"""The commands of a lit test's RUN lines, and what each run of FileCheck among them is told."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

# lit takes the first of its keywords on a line, even in the middle of a word.
_KEYWORD = r"(RUN:|(?:RE)?DEFINE:|END\.|XFAIL:|REQUIRES:|UNSUPPORTED:)(.*)"
_MAX_COMMAND = 20_000
_PREFIX_FLAGS = ("check-prefix", "check-prefixes")


class Command(NamedTuple):
    """One RUN line with its continuations. `stages` is None if its quotes do not pair up."""

    line: int
    text: str
    # The words between the shell's operators, and the operators.
    stages: list[list[str]] | None
    operators: list[str]


class FileCheck(NamedTuple):
    """One run of FileCheck. `is_opaque` says that a substitution or another file hides what it checks."""

    line: int
    prefixes: tuple[str, ...] = ("CHECK",)
    comment_prefixes: tuple[str, ...] = ("COM", "RUN")
    defined: frozenset[str] = frozenset()
    allows_unused: bool = False
    scopes_captures: bool = False
    is_opaque: bool = False
    # With `--implicit-check-not` and the default prefix, FileCheck has something to check in any file.
    needs_directives: bool = True


def commands_of(lines: Sequence[str]) -> list[Command]:
    found: list[Command] = []
    substitutions: dict[str, str] = {}
    for number, keyword, text in _joined(lines):
        if keyword != "RUN:":
            name, _, value = text.partition("=")
            substitutions[name.strip()] = value.strip()
            continue
        for name, value in reversed(substitutions.items()):
            text = text.replace(name, value)[:_MAX_COMMAND] if name else text
        found.append(_command(number, text))
    return found


def _joined(lines: Sequence[str]) -> Iterator[tuple[int, str, str]]:
    first, parts = 0, list[str]()
    for number, line in enumerate(lines):
        found = ("RUN:" in line or "DEFINE:" in line or "END." in line) and re.search(_KEYWORD, line)
        if found and found[0].strip() == "END.":
            return
        if found and found[1] in ("RUN:", "DEFINE:", "REDEFINE:"):
            first = first if parts else number
            parts.append((text := found[2].strip()).removesuffix("\\"))
            if not text.endswith("\\"):
                yield first, found[1], " ".join(parts)[:_MAX_COMMAND]
                parts = []


def _command(line: int, text: str) -> Command:
    lexer = shlex.shlex(text.replace("2>&1", " ;&; "), posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    stages: list[list[str]] = [[]]
    operators = []
    try:
        for word in lexer:
            if word == ";&;":
                stages[-1].append("2>&1")
            elif word and not word.strip("();<>|&"):
                operators.append(word)
                stages.append([])
            else:
                stages[-1].append(word)
    except ValueError:
        return Command(line, text, None, [])
    return Command(line, text, stages, operators)


def file_checks(commands: Sequence[Command]) -> list[FileCheck]:
    found: list[FileCheck] = []
    for command in commands:
        runs = [file_check_in(stage, command.line) for stage in command.stages or ()]
        if not any(runs) and re.search(r"FileCheck|%\{|%check", command.text):
            runs = [FileCheck(command.line, is_opaque=True)]
        found += filter(None, runs)
    return found


def file_check_in(stage: Sequence[str], line: int) -> FileCheck | None:
    names = [os.path.basename(word) for word in stage]
    if "FileCheck" not in names:
        return None
    words = list(stage[names.index("FileCheck") + 1 :])
    flags: dict[str, list[str]] = {}
    while words:
        word = words.pop(0)
        name, has_value, value = word.lstrip("-").partition("=") if word[:1] == "-" else ("", "=", word)
        if word.startswith("-D"):
            name, value = "D", re.sub(r"^#(%[^,]*,)?", "", word[2:] or "".join(words[:1])).partition("=")[0]
        elif not has_value and name in (*_PREFIX_FLAGS, "comment-prefixes", "implicit-check-not") and words:
            value = words.pop(0)
        flags.setdefault(name, []).append(value)

    def listed(*flag_names: str) -> tuple[str, ...]:
        return tuple(
            each for name in flag_names for value in flags.get(name, ()) for each in value.split(",")
        )

    def is_on(name: str) -> bool:
        return flags.get(name, ["false"])[-1] not in ("false", "0")

    prefixes = listed(*_PREFIX_FLAGS) or ("CHECK",)
    return FileCheck(
        line,
        prefixes,
        listed("comment-prefixes") or ("COM", "RUN"),
        frozenset(name.strip() for name in flags.get("D", ())),
        is_on("allow-unused-prefixes"),
        is_on("enable-var-scope"),
        "%s" not in flags.get("", ()) or not all(re.fullmatch(r"[\w-]+", prefix) for prefix in prefixes),
        "implicit-check-not" not in flags or bool(listed(*_PREFIX_FLAGS)),
    )
