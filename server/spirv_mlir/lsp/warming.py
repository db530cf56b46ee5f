"""Loads what the first request of each kind would wait for, a step at a time while nothing else is asked."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from lsprotocol import types

from spirv_mlir.checks import analyse
from spirv_mlir.ide import providers
from spirv_mlir.ide.actions import code_actions
from spirv_mlir.lsp.features import FEATURES
from spirv_mlir.lsp.protocol.transport import Protocol
from spirv_mlir.text.positions import Position, Range

logger = logging.getLogger(__name__)

_BUFFER = "!spirv.ptr<!spirv.struct<(!spirv.rtarray<f32, stride=4> [0])>, StorageBuffer>"
# Has the syntax that nearly every kernel has, and a finding with a fix.
_SAMPLE = f"""spirv.module Logical GLSL450 requires #spirv.vce<v1.3, [Shader], []> {{
  spirv.func @f() "None" {{
    %a = spirv.Constant 0 : i32
    %b = spirv.IAdd %a, %a {{no_signed_wrap}} : i32
    %z = spirv.Constant dense<0.0> : vector<4xf32>
    %e = spirv.CompositeExtract %z[0 : i32] : vector<4xf32>
    %p = spirv.mlir.addressof @x : {_BUFFER}
    %q = spirv.AccessChain %p[%a, %b] : {_BUFFER}, i32, i32 -> !spirv.ptr<f32, StorageBuffer>
    %v = spirv.Load "StorageBuffer" %q : f32
    spirv.Store "StorageBuffer" %q, %e : f32
    spirv.Branch ^next(%a : i32)
  ^next(%i: i32):
    spirv.Return
  }}
  spirv.GlobalVariable @x bind(0, 0) : {_BUFFER}
  spirv.EntryPoint "GLCompute" @f
  spirv.ExecutionMode @f "LocalSize", 1, 1, 1
}}"""
_ON_AN_OP = Position(3, 16)
_START = {"line": 0, "character": 0}
_RANGE = {"start": _START, "end": _START}
# Has what any request needs; each takes its own fields.
_PARAMS = {
    "textDocument": {"uri": ""},
    "position": _START,
    "positions": [_START],
    "range": _RANGE,
    "newName": "",
    "previousResultId": "",
    "options": {"tabSize": 2, "insertSpaces": True},
    "context": {"diagnostics": [], "includeDeclaration": True, "triggerKind": 1, "isRetrigger": False},
}


def load_grammar() -> None:
    """For the moment in which the editor is still putting its first file into a message."""
    analyse(_SAMPLE).reports(second_tier=False)


def warm_up(protocol: Protocol, wait_for_lull: Callable[[], None]) -> None:
    for step in _steps(protocol):
        wait_for_lull()
        try:
            step()
        except Exception:
            logger.exception("warming up failed")


def _steps(protocol: Protocol) -> Iterator[Callable[[], Any]]:
    yield _hover
    for name in sorted(providers.for_every_file()):
        yield partial(import_module, name)
    yield lambda: code_actions(analyse(_SAMPLE), Range(_ON_AN_OP, _ON_AN_OP), defer=True)
    # The converter compiles a function for each class that it meets.
    for method in FEATURES:
        message = {"jsonrpc": "2.0", "id": 0, "method": method, "params": _PARAMS}
        yield partial(protocol.typed, message, types.METHOD_TO_TYPES[method][0])
    where = types.Range(types.Position(0, 0), types.Position(0, 0))
    yield partial(protocol.plain, types.Hover(types.MarkupContent(types.MarkupKind.PlainText, ""), where))
    yield partial(protocol.plain, types.CodeAction("", command=types.Command("", "")))
    yield partial(protocol.plain, types.CompletionList(False, [types.CompletionItem("")]))
    yield _complete


def _hover() -> None:
    from spirv_mlir.ide.hover import hover

    hover(analyse(_SAMPLE), _ON_AN_OP)


def _complete() -> None:
    from spirv_mlir.ide.completion import completions

    completions(analyse(_SAMPLE), _ON_AN_OP)
