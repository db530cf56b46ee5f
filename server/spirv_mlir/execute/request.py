"""What a user asks of a run: through flags, a `// spirv-mlir: run` comment, or the Python API."""

from __future__ import annotations

import argparse
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn, TypeVar

import numpy as np

from spirv_mlir.execute.arrays import parse_array, plain
from spirv_mlir.execute.flags import add_flags
from spirv_mlir.simulator.dispatch import Refusal, Slot
from spirv_mlir.simulator.values import Array
from spirv_mlir.text.wording import shortened

Parsed = TypeVar("Parsed")
Triple = tuple[int, int, int]


class Request(NamedTuple):
    """None or empty where nothing is asked."""

    module: str | None = None
    entry: str | None = None
    groups: Triple | None = None
    workgroup_size: Triple | None = None
    subgroup_size: int | None = None
    buffers: Mapping[Slot, Array] = {}
    push: bytes | None = None
    # By id or by name, as written.
    spec: Mapping[str, str] = {}
    expect: Mapping[Slot, Array] = {}
    rtol: float | None = None
    atol: float | None = None
    max_steps: int | None = None

    def over(self, defaults: Request) -> Request:
        merged: list[Any] = [
            {**default, **own}
            if isinstance(own, dict) and isinstance(default, dict)
            else default
            if own is None
            else own
            for own, default in zip(self, defaults)
        ]
        return Request(*merged)


def triple(text: str, fill: int = 1) -> Triple:
    """Counts, or with a `fill` of 0, coordinates."""
    words = re.split(r"\s*[,xX ]\s*", text.strip(" ()"))
    if len(words) > 3 or not all(re.fullmatch("[0-9]{1,10}", word) and int(word) >= fill for word in words):
        raise Refusal(f"write one to three whole numbers from {fill} up, as in `8,8,{fill}`")
    x, y, z, *_ = [*map(int, words), fill, fill]
    return x, y, z


def slot_and_rest(text: str) -> tuple[Slot, str]:
    if not (match := re.fullmatch(r"\s*(?:([0-9]{1,4}):)?([0-9]{1,4})\s*=(.*)", text, re.S)):
        raise Refusal("start with the binding, as in `0=…`, or with the set and the binding, as in `1:0=…`")
    return (int(match[1] or 0), int(match[2])), match[3]


def _count(text: str) -> int:
    if not re.fullmatch("[0-9]{1,18}", text.strip()) or not int(text):
        raise Refusal("write a whole number from 1 up")
    return int(text)


def _tolerance(text: str) -> float:
    try:
        if float(text) >= 0:
            return float(text)
    except ValueError:
        pass
    raise Refusal("write a number from 0 up")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise Refusal("write the id and the value, as in `0=64`")
    return name.strip(), value.strip()


def read_flag(flag: str, text: str, read: Callable[[str], Parsed]) -> Parsed:
    try:
        return read(text)
    except Refusal as refusal:
        raise Refusal(f"`--{flag} {shortened(text)}`: {refusal}") from None


def request_of(options: argparse.Namespace, folder: str = "") -> Request:
    """Reads the flags of `add_flags`. The names of files count from `folder`."""

    def one(flag: str, read: Callable[[str], Parsed]) -> Parsed | None:
        text = getattr(options, flag.replace("-", "_"))
        return None if text is None else read_flag(flag, text, read)

    def array(text: str) -> tuple[Slot, Array]:
        slot, rest = slot_and_rest(text)
        return slot, parse_array(rest, folder, seed=slot[0] << 16 | slot[1])

    pushed = [read_flag("push", text, lambda each: parse_array(each, folder)) for text in options.push]
    return Request(
        options.module,
        options.entry,
        one("groups", triple),
        one("workgroup-size", triple),
        one("subgroup-size", _count),
        dict(read_flag("buffer", text, array) for text in options.buffer),
        b"".join(each.tobytes() for each in pushed) if pushed else None,
        dict(read_flag("spec", text, _assignment) for text in options.spec),
        dict(read_flag("expect", text, array) for text in options.expect),
        one("rtol", _tolerance),
        one("atol", _tolerance),
        one("max-steps", _count),
    )


def request_from_values(
    flags: Mapping[str, object],
    buffers: Mapping[Any, object],
    push: object,
    spec: Mapping[Any, object],
    expect: Mapping[Any, object],
) -> Request:
    """For the Python API. `flags` has the numbers and names, which are read as the command reads them."""

    def written(value: object) -> str:
        return ",".join(map(str, value)) if isinstance(value, (tuple, list, np.ndarray)) else str(value)

    def arrays(given: Mapping[Any, object], name: str) -> dict[Slot, Array]:
        if not isinstance(given, Mapping) or not all(
            re.fullmatch(r"(\d{1,4},)?\d{1,4}", written(k)) for k in given
        ):
            raise Refusal(f"`{name}` must map each binding, or pair of a set and a binding, to an array")
        slots = [slot_and_rest(written(key).replace(",", ":") + "=")[0] for key in given]
        return {slot: plain(array, f"`{name}[{key}]`") for slot, (key, array) in zip(slots, given.items())}

    if not isinstance(spec, Mapping):
        raise Refusal("`spec` must map ids to numbers")
    words = {name: None if value is None else written(value) for name, value in flags.items()}
    request = request_of(argparse.Namespace(**words, buffer=[], push=[], spec=[], expect=[]))
    return request._replace(
        buffers=arrays(buffers, "buffers"),
        push=None if push is None else plain(push, "`push`").tobytes(),
        spec={str(key): str(value) for key, value in spec.items()},
        expect=arrays(expect, "expect"),
    )


class _CommentParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal(message)


def commented_request(comments: Sequence[tuple[int, str]], folder: str) -> Request:
    """Each comment is its line and its flags. A later one overrides an earlier."""
    parser, request = _CommentParser(add_help=False, allow_abbrev=False), Request()
    add_flags(parser)
    for line, flags in comments:
        try:
            words = shlex.shlex(flags, posix=True)
            # A backslash is a part of a Windows path.
            words.whitespace_split, words.commenters, words.escape = True, "", ""
            options, others = parser.parse_known_args(list(words))
            if others:
                raise Refusal(
                    f"`{shortened(others[0])}` is no flag that a comment may give; "
                    "it cannot choose a device or write a file"
                )
            request = request_of(options, folder).over(request)
        except (Refusal, ValueError) as error:
            raise Refusal(f"the `run` comment on line {line + 1}: {error}") from None
    return request
