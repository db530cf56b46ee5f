"""Checks a POSIX extended regular expression, as FileCheck takes them.

Python's `re` is no judge: it takes `.*?`, `(?:a)` and `a|`, and refuses `\\y` and `[a\\]`.
"""

from __future__ import annotations

import re

_SET = r"\[\^?\]?(?:\[:[\w<>]*:\]|\[=.=\]|\[\.[\w-]*.\.\]|(?!\[[:=.])[^\]])*\]"
_TOKEN = re.compile(rf"(?P<set>{_SET})|(?P<repeat>[*+?]|\{{\d[^}}]*\}}?)|\\.|.")
_MEMBER = re.compile(r"\[:(\w*):\]|\[([=.]).*?\2\]|(.)-(.)|.")
_CLASSES = "alnum alpha blank cntrl digit graph lower print punct space upper xdigit"
_MAX_REPEAT = 255


class BadRegex(Exception):
    pass


def count_groups(regex: str) -> int:
    """Raises `BadRegex`, with the cause, where FileCheck would refuse the expression."""
    opened: list[int] = []
    groups, previous, was_repeat = 0, "(", False
    for token in _TOKEN.finditer(regex):
        text = token[0]
        if token["repeat"]:
            if was_repeat or previous in ("(", "|", "^"):
                raise BadRegex(f"`{text}` has nothing to repeat")
            _check_bounds(text)
        elif token["set"]:
            _check_set(text)
        elif text == "(":
            groups += 1
            opened.append(groups)
        elif (text == "|" and previous in ("(", "|")) or (text == ")" and previous == "|"):
            raise BadRegex("an alternative is empty")
        elif text == "[" or (text == ")" and not opened):
            raise BadRegex(f"`{text}` lacks its partner; write `\\{text}` to match the sign")
        elif text == ")":
            opened.pop()
        elif text == "\\":
            raise BadRegex("it ends in a backslash")
        elif re.fullmatch(r"\\[1-9]", text) and (int(text[1]) > groups or int(text[1]) in opened):
            raise BadRegex(f"`{text}` names no earlier group")
        previous, was_repeat = text, bool(token["repeat"])
    if opened:
        raise BadRegex("`(` lacks its partner; write `\\(` to match the sign")
    if previous in ("(", "|"):
        raise BadRegex("an alternative is empty" if regex else "it is empty")
    return groups


def _check_bounds(repeat: str) -> None:
    if repeat[0] != "{":
        return
    bounds = re.fullmatch(r"\{(\d{1,9})(?:,(\d{1,9})?)?\}", repeat)
    if not repeat.endswith("}"):
        raise BadRegex("a count lacks its `}`; before `}}`, put the count in parentheses")
    if not bounds or not int(bounds[1]) <= int(bounds[2] or bounds[1]) <= _MAX_REPEAT:
        raise BadRegex(f"a count is `{{N}}`, `{{N,}}` or `{{N,M}}`, in order and at most {_MAX_REPEAT}")


def _check_set(text: str) -> None:
    if text in ("[[:<:]]", "[[:>:]]"):
        return
    members = text[1:-1].removeprefix("^")
    if not members:
        raise BadRegex("`[` lacks its partner, since a `]` that comes first is a member of the set")
    for member in _MEMBER.finditer(members, members[0] in "]-"):
        if member[1] is not None and member[1] not in _CLASSES.split():
            raise BadRegex(f"there is no class `{member[0]}`")
        if member[3] and member[3] > member[4]:
            raise BadRegex(f"the range `{member[0]}` runs backwards")
        if member[0][0] == "-" and member.start() < len(members) - 1:
            raise BadRegex("in a set, a `-` that makes no range must come first or last")
