"""What `workspace/executeCommand` runs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from pygls.exceptions import JsonRpcInvalidParams

from spirv_mlir.ide import command_names as names
from spirv_mlir.lsp.commands import actions, binaries, debugging, kernels, lit_tests, passes, profiles
from spirv_mlir.lsp.commands.calls import Command

COMMANDS: dict[str, Command] = {
    names.APPLY_ACTION: actions.apply_action,
    names.SERIALIZE: binaries.serialize,
    names.DISASSEMBLE: binaries.disassemble,
    names.DESERIALIZE: binaries.deserialize_held,
    names.PROFILE: profiles.profile,
    names.PASSES: passes.listing,
    names.PASS_DIFF: passes.diff,
    names.NEXT_CHANGE: passes.next_change,
    names.PREVIOUS_CHANGE: passes.previous_change,
    names.RUN: kernels.run,
    names.RUN_WITH_FLAGS: kernels.run,
    names.KEEP_LAUNCH: kernels.keep_launch,
    names.CHOOSE_INVOCATION: kernels.choose_invocation,
    names.DEBUG: debugging.debug,
    names.DEBUG_HAZARD: debugging.debug_hazard,
    names.RUN_PIECE: lit_tests.run_piece,
    names.WRITE_CHECKS: lit_tests.write_checks,
}


def read_arguments(
    command: str, arguments: Sequence[Any] | None
) -> tuple[str, tuple[int, int] | None, Mapping[str, Any]]:
    given = [*(arguments or ())]
    match given + [None] * (3 - len(given)):
        case [str(uri), None, None | {} as options]:
            return uri, None, options or {}
        case [str(uri), {"line": int(line), "character": int(character)}, None | {} as options]:
            return uri, (line, character), options or {}
    raise JsonRpcInvalidParams(f"`{command}` takes a file's URI and, optionally, a position in it")
