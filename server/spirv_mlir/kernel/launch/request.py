"""What a user asks of a launch, and the flags that say it on the command line or in a `run` comment."""

from __future__ import annotations

import argparse
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from spirv_mlir.kernel.launch.arrays import Given, parse_spelling
from spirv_mlir.kernel.launch.conditions import Condition, parse_condition
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.wording import listed, shortened

Parsed = TypeVar("Parsed")
Triple = tuple[int, int, int]
# Of the numbers in buffers that nobody gave. `simulator/memory/made_up.py` makes them.
DATA_KINDS = ("mixed", "signed", "iota", "zeros", "wide", "positive")
# An array's spelling starts with its shape or its type, and never with a name.
_ARRAY_START = re.compile(r"\s*(@|\d|([su]?i\d+|b?f\d\d)\s*(=|$))", re.I)


class Request(NamedTuple):
    """None or empty where nothing is asked. Buffers and numbers go by their names as written."""

    module: str | None = None
    entry: str | None = None
    groups: Triple | None = None
    workgroup_size: Triple | None = None
    subgroup_size: int | None = None
    buffers: Mapping[str, Given] = {}
    # The first of each pair is bound to the buffer of the second.
    aliases: Mapping[str, str] = {}
    # Laid end to end. `push_numbers` override them.
    push_arrays: Sequence[Given] | None = None
    push_numbers: Mapping[str, str] = {}
    uniform_numbers: Mapping[str, str] = {}
    spec: Mapping[str, str] = {}
    expect: Mapping[str, Given] = {}
    rtol: float | None = None
    atol: float | None = None
    max_steps: int | None = None
    # By their texts.
    assume: Mapping[str, Condition] = {}
    # One of `DATA_KINDS`.
    data: str | None = None
    launches: int | None = None

    def over(self, defaults: Request) -> Request:
        if self.push_arrays:
            defaults = defaults._replace(push_numbers={})
        return Request(*map(_merged, self, defaults))


def _merged(own: Any, default: Any) -> Any:
    if isinstance(own, Mapping):
        # One thing may have two names, and then the later entry holds.
        return {key: value for key, value in default.items() if key not in own} | dict(own)
    return default if own is None else own


def add_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that a comment may give too."""
    flag = parser.add_argument
    flag("--module", metavar="NAME|INDEX", help="which of several modules; the first is 0")
    flag("--entry", metavar="NAME", help="which of several entry points")
    flag("--groups", metavar="X[,Y[,Z]]", help="the count of workgroups")
    flag("--workgroup-size", metavar="X[,Y[,Z]]", help="for a kernel that does not fix its own")
    flag("--subgroup-size", metavar="N", help="the lanes of a subgroup")
    for name, metavar, text in (
        (
            "buffer",
            "SLOT=ARRAY",
            "SLOT is [SET:]BINDING or a name; ARRAY is @a.npy, 8x8xf32=1, 3xi32=1,2,3, …",
        ),
        ("alias", "SLOT=SLOT", "bind the first slot to the buffer of the second"),
        ("push", "ARRAY|NAME=NUMBER,…", "push constants; arrays are laid end to end"),
        ("uniform", "NAME=NUMBER,…", "members of uniform buffers, and an OpenCL kernel's scalar arguments"),
        ("spec", "ID|NAME=NUMBER", "a specialization constant"),
        ("assume", "CONDITION", "what the host promises of those, as in 'cols %% 4 == 0 and stride >= cols'"),
        ("expect", "SLOT=ARRAY", "what a buffer must hold in the end"),
    ):
        flag(f"--{name}", action="append", default=[], metavar=metavar, help=text)
    flag("--data", metavar="|".join(DATA_KINDS), help="the numbers in the buffers that are not given")
    flag("--launches", metavar="N", help="how many launches a search may try")
    flag("--rtol", metavar="X", help="the relative tolerance of --expect")
    flag("--atol", metavar="X", help="the absolute tolerance of --expect")
    flag(
        "--max-steps",
        metavar="N",
        help="the ops after which a workgroup counts as endless (default: no limit)",
    )


def triple(text: str, fill: int = 1) -> Triple:
    """Counts, or with a `fill` of 0, coordinates."""
    words = re.split(r"\s*[,xX ]\s*", text.strip(" ()"))
    if len(words) > 3 or not all(re.fullmatch("[0-9]{1,10}", word) and int(word) >= fill for word in words):
        raise Refusal(f"write one to three whole numbers from {fill} up, as in `8,8,{fill}`")
    x, y, z, *_ = [*map(int, words), fill, fill]
    return x, y, z


def slot_and_rest(text: str) -> tuple[str, str]:
    slot, equals, rest = text.partition("=")
    if not equals or not slot.strip() or re.fullmatch(r"(\d+x)+\w+", slot.strip()):
        raise Refusal(
            "start with the buffer: its binding as in `0=…`, its set too as in `1:0=…`, or its name"
        )
    return slot.strip(), rest.strip()


def whole_number(text: str) -> int:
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


def _data_kind(text: str) -> str:
    if text.strip().lower() not in DATA_KINDS:
        raise Refusal(f"write {listed(f'`{each}`' for each in DATA_KINDS)}")
    return text.strip().lower()


def _assignments(text: str) -> list[tuple[str, str]]:
    pairs = [part.partition("=") for part in text.split(",")]
    if not all(name.strip() and value.strip() for name, _, value in pairs):
        raise Refusal("write each name with its value, as in `rows=4,cols=64`")
    return [(name.strip(), value.strip()) for name, _, value in pairs]


def read_flag(flag: str, text: str, read: Callable[[str], Parsed]) -> Parsed:
    try:
        return read(text)
    except Refusal as refusal:
        raise Refusal(f"`--{flag} {shortened(text)}`: {refusal}") from None


def request_of(options: argparse.Namespace, folder: str = "") -> Request:
    """Reads the flags of `add_flags`. The names of files count from `folder`, and no file is read."""

    def one(flag: str, read: Callable[[str], Parsed]) -> Parsed | None:
        text = getattr(options, flag.replace("-", "_"))
        return None if text is None else read_flag(flag, text, read)

    def array(text: str) -> tuple[str, Given]:
        slot, rest = slot_and_rest(text)
        return slot, parse_spelling(rest, folder)

    def numbers(flag: str, texts: Sequence[str]) -> dict[str, str]:
        return dict(pair for text in texts for pair in read_flag(flag, text, _assignments))

    arrays = [text for text in options.push if _ARRAY_START.match(text) or "=" not in text]
    return Request(
        options.module,
        options.entry,
        one("groups", triple),
        one("workgroup-size", triple),
        one("subgroup-size", whole_number),
        dict(read_flag("buffer", text, array) for text in options.buffer),
        dict(read_flag("alias", text, slot_and_rest) for text in options.alias),
        [read_flag("push", text, lambda each: parse_spelling(each, folder)) for text in arrays] or None,
        numbers("push", [text for text in options.push if text not in arrays]),
        numbers("uniform", options.uniform),
        numbers("spec", options.spec),
        dict(read_flag("expect", text, array) for text in options.expect),
        one("rtol", _tolerance),
        one("atol", _tolerance),
        one("max-steps", whole_number),
        {text: read_flag("assume", text, parse_condition) for text in options.assume},
        one("data", _data_kind),
        one("launches", whole_number),
    )
