"""Takes each request to what answers it. A fault costs that request, or at worst the launch."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Sequence
from typing import BinaryIO

from spirv_mlir.dap.arguments import Arguments
from spirv_mlir.dap.breakpoints import HAZARDS, Breakpoints
from spirv_mlir.dap.connection import Connection, Json
from spirv_mlir.dap.session import Session, hazard_in
from spirv_mlir.dap.sources import DECODED, path_in
from spirv_mlir.execute.debugging.debugger import Stride
from spirv_mlir.execute.debugging.targets import Hazard, Target
from spirv_mlir.kernel.refusal import Refusal
from spirv_mlir.text.files import InputError, reason
from spirv_mlir.text.interruption import Interrupted, yielding_to

logger = logging.getLogger(__name__)

# Takes a program's file, the flags of `run`, which dispatch of a model, and the hazard to look for.
Opener = Callable[[str, Sequence[str], int | None, Hazard | None], Target]
Handler = Callable[[Arguments], Json | None]

_CAPABILITIES = {
    "supportsConfigurationDoneRequest": True,
    "supportsConditionalBreakpoints": True,
    "supportsHitConditionalBreakpoints": True,
    "supportsLogPoints": True,
    "supportsDataBreakpoints": True,
    "supportsEvaluateForHovers": True,
    "supportsExceptionInfoRequest": True,
    "supportsStepBack": True,
    "supportsSteppingGranularity": True,
    "supportsTerminateRequest": True,
    "supportsValueFormattingOptions": True,
    "exceptionBreakpointFilters": [
        {
            "filter": HAZARDS,
            "label": "Hazards",
            "description": "Stop before a race, a divergent barrier, a bad index or an undefined value's use",
            "default": True,
        }
    ],
}


def _internal_error(error: Exception) -> str:
    logger.exception("the debug adapter failed")
    return f"internal error: {error!r}; please report it, with what the adapter wrote to stderr"


class _Adapter:
    def __init__(self, connection: Connection, opener: Opener) -> None:
        self._connection, self._opener = connection, opener
        self._breakpoints, self._client = Breakpoints(connection), Arguments(None)
        self._session: Session | None = None
        self._is_configured = self._is_over = False
        # The events that must follow the present request's response.
        self._events: list[str] = []
        self._handlers: dict[str, Handler] = {
            "initialize": self._initialize,
            "launch": self._launch,
            "configurationDone": self._configuration_done,
            "disconnect": self._disconnect,
            "terminate": self._terminate,
            "setBreakpoints": self._breakpoints.set_on_lines,
            "setExceptionBreakpoints": self._breakpoints.set_filters,
            "setDataBreakpoints": self._breakpoints.set_on_data,
            "dataBreakpointInfo": lambda asked: self._breakpoints.data_info(asked, self._stopped().state),
            "threads": self._threads,
            "stackTrace": lambda asked: self._stopped().state.stack_trace(asked),
            "scopes": lambda asked: self._stopped().state.scopes(asked),
            "variables": lambda asked: self._stopped().state.variables(asked),
            "evaluate": lambda asked: self._stopped().evaluate(asked),
            "exceptionInfo": lambda asked: self._stopped().exception_info(),
            "source": self._source,
            "continue": lambda asked: self._stopped().resume(asked),
            "reverseContinue": lambda asked: self._stopped().resume(asked, is_backward=True),
            "next": lambda asked: self._stopped().step(asked, Stride.OVER),
            "stepIn": lambda asked: self._stopped().step(asked, Stride.INTO),
            "stepOut": lambda asked: self._stopped().step(asked, Stride.OUT),
            "stepBack": lambda asked: self._stopped().step(asked, Stride.BACK),
            "pause": lambda asked: self._launched().pause(),
            "chooseWorkgroup": lambda asked: self._stopped().choose_workgroup(asked.get("workgroup", "any")),
        }

    def _launched(self) -> Session:
        if self._session is None:
            raise Refusal("no kernel has been launched")
        return self._session

    def _stopped(self) -> Session:
        if self._launched().is_running:
            raise Refusal("the kernel is running; pause it first")
        return self._launched()

    def _initialize(self, arguments: Arguments) -> Json:
        self._client = arguments
        self._events.append("initialized")
        return _CAPABILITIES

    def _launch(self, arguments: Arguments) -> None:
        if self._session:
            raise Refusal("a kernel has been launched already")
        if not (program := path_in(arguments.get("program", ""))):
            raise Refusal("the launch needs a `program`: an MLIR file or a SPIR-V binary")
        if folder := arguments.get("cwd", ""):
            try:
                os.chdir(folder)
            except OSError as error:
                raise Refusal(f"`cwd` is {folder}: {reason(error)}") from None
        dispatch = arguments.get("dispatch", 0) if arguments.has("dispatch") else None
        try:
            with yielding_to(self._connection.is_closing.is_set):
                target = self._opener(
                    os.path.abspath(program), arguments.words("args"), dispatch, hazard_in(arguments)
                )
                session = Session(self._connection, self._client, arguments, target)
        except Refusal as refusal:
            place = f"{os.path.basename(program)}:{refusal.op.line + 1}: " if refusal.op else ""
            raise Refusal(f"{place}{refusal}") from None
        except Interrupted:
            raise Refusal("the launch was cancelled") from None
        self._session = session
        self._breakpoints.attach(session.debugger, session.sources)

    def _configuration_done(self, arguments: Arguments) -> None:
        self._is_configured = True

    def _disconnect(self, arguments: Arguments) -> None:
        self._session, self._is_over = None, True

    def _terminate(self, arguments: Arguments) -> None:
        self._session = None
        self._events.append("terminated")

    def _threads(self, arguments: Arguments) -> Json:
        return self._session.state.threads(self._session.is_running) if self._session else {"threads": []}

    def _source(self, arguments: Arguments) -> Json:
        number = arguments.inner("source").get("sourceReference", 0) or arguments.get("sourceReference", 0)
        if number != DECODED or (text := self._launched().target.decoded) is None:
            raise Refusal("there is no such source")
        return {"content": text, "mimeType": "text/x-mlir"}

    def _answer(self, request: Json) -> None:
        command = str(request.get("command"))
        try:
            if command not in self._handlers:
                raise Refusal(f"the adapter has no request `{command}`")
            self._connection.respond(request, self._handlers[command](Arguments(request.get("arguments"))))
        except (Refusal, InputError) as error:
            self._connection.refuse(request, str(error))
        except Exception as error:
            self._connection.refuse(request, _internal_error(error), is_shown=command != "launch")
        while self._events:
            self._connection.event(self._events.pop(0))

    def _work(self, session: Session) -> None:
        try:
            session.go_on()
        except Exception as error:
            self._session = None
            self._connection.event("output", category="important", output=_internal_error(error) + "\n")
            self._connection.event("terminated")

    def serve(self) -> None:
        while not self._is_over:
            if self._session and self._session.is_running and self._connection.requests.empty():
                self._work(self._session)
            elif request := self._connection.requests.get():
                self._answer(request)
                if self._session and self._is_configured:
                    self._session.start()
            else:
                return


def serve(stdin: BinaryIO, stdout: BinaryIO, opener: Opener) -> None:
    """Returns once the client disconnects. Raises `InputError` if it sends what is no message."""
    connection = Connection(stdin, stdout)
    _Adapter(connection, opener).serve()
    if connection.fault:
        raise InputError(connection.fault)
