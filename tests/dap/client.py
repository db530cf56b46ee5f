"""A client of the debug adapter, which runs either as a process or on a thread of the test's."""

import json
import os
import queue
import subprocess
import threading
from contextlib import suppress
from http.client import parse_headers

from spirv_mlir.cli.debug import open_target
from spirv_mlir.dap.adapter import serve


class Failed(Exception):
    pass


class Client:
    def __init__(self, command=None, **client):
        if command:
            self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._to, source = self.process.stdin, self.process.stdout
        else:
            (stdin, self._to), (source, stdout) = (
                (os.fdopen(ends[0], "rb"), os.fdopen(ends[1], "wb")) for ends in (os.pipe(), os.pipe())
            )
            threading.Thread(target=self._serve, args=(stdin, stdout), daemon=True).start()
        self._messages, self._seq, self.events, self.output = queue.SimpleQueue(), 0, [], []
        threading.Thread(target=self._read, args=(source,), daemon=True).start()
        self.capabilities = self.ask("initialize", adapterID="spirv-mlir", **client)
        self.event("initialized")

    @staticmethod
    def _serve(stdin, stdout):
        with stdout:
            serve(stdin, stdout, open_target)

    def _read(self, source):
        with source:
            while headers := parse_headers(source):
                self._messages.put(json.loads(source.read(int(headers["Content-Length"]))))

    def close(self):
        with suppress(OSError):
            self._to.close()

    def _next(self):
        message = self._messages.get(timeout=120)
        if message.get("event") == "output":
            self.output.append(message["body"]["output"].removesuffix("\n"))
        elif message["type"] == "event":
            self.events.append(message)
        return message

    def ask(self, command, **arguments):
        self._seq += 1
        body = json.dumps({"seq": self._seq, "type": "request", "command": command, "arguments": arguments})
        self._to.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())
        self._to.flush()
        while (message := self._next()).get("request_seq") != self._seq:
            pass
        if not message["success"]:
            raise Failed(message["message"])
        return message["body"]

    def event(self, *names):
        """The first of these that has not been taken yet, with its name as `event`."""
        while not (found := next((each for each in self.events if each["event"] in names), None)):
            self._next()
        self.events.remove(found)
        return {"event": found["event"], **found["body"]}

    def wait(self):
        self.stop = self.event("stopped", "exited", "terminated")
        self.thread = self.stop.get("threadId")
        return self.stop

    def launch(self, program, *args, **options):
        self.ask("launch", program=str(program), args=args, **options)
        return self

    def start(self):
        self.ask("configurationDone")
        return self.wait()

    def move(self, command, thread=None, **arguments):
        self.ask(command, threadId=thread or self.thread, **arguments)
        return self.wait()

    def lines_after(self, *commands):
        return [self.move(command) and self.line for command in commands]

    def break_at(self, path, *breakpoints):
        listed = [each if isinstance(each, dict) else {"line": each} for each in breakpoints]
        return self.ask("setBreakpoints", source={"path": str(path)}, breakpoints=listed)["breakpoints"]

    def watch(self, name, **options):
        info = self.ask("dataBreakpointInfo", name=name, frameId=self.frames()[0]["id"])
        return self.ask("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"], **options}])

    def frames(self, thread=None):
        return self.ask("stackTrace", threadId=thread or self.thread)["stackFrames"]

    @property
    def line(self):
        return self.frames()[0]["line"]

    def threads(self):
        return [each["name"] for each in self.ask("threads")["threads"]]

    def evaluate(self, expression, thread=None, depth=0, **arguments):
        return self.ask(
            "evaluate", expression=expression, frameId=self.frames(thread)[depth]["id"], **arguments
        )

    def value(self, expression, thread=None, depth=0):
        return self.evaluate(expression, thread, depth)["result"]

    def children(self, parent, **arguments):
        listed = self.ask("variables", variablesReference=parent["variablesReference"], **arguments)
        return {each["name"]: each for each in listed["variables"]}

    def scopes(self, thread=None):
        scopes = self.ask("scopes", frameId=self.frames(thread)[0]["id"])["scopes"]
        return {scope["name"]: self.children(scope) for scope in scopes}


def values(variables):
    return {name: each["value"] for name, each in variables.items()}
