"""A pytest-lsp client with the few things that an editor's user does."""

import asyncio
from collections import defaultdict

import pytest_lsp
from lsprotocol import types
from pygls.protocol import default_converter
from pytest_lsp.client import DEFAULT_CLIENT_FEATURES, register_lsp_features

from spirv_mlir.text.lines import apply_edits
from spirv_mlir.text.positions import Position, Range, TextEdit
from tests.support import COMMAND

PATIENCE_SECONDS = 120


def converter():
    """lsprotocol takes a code action that has a command for a bare command; editors do not."""
    made = default_converter()
    made.register_structure_hook(
        types.Command | types.CodeAction,
        lambda data, _: made.structure(
            data, types.Command if isinstance(data.get("command"), str) else types.CodeAction
        ),
    )
    return made


class Editor(pytest_lsp.LanguageClient):
    """`published` has every set of diagnostics, by URI and in order."""

    def __init__(self):
        super().__init__(converter_factory=converter)
        self.published = defaultdict(list)
        self.texts, self.versions, self.registered = {}, {}, []
        # The user picks `choice` in answer to `questions`.
        self.choice, self.questions, self.asked_edits = None, [], []

        def ask_user(params):
            self.questions.append(params.message)
            return next((each for each in params.actions if each.title == self.choice), None)

        def take_edit(params):
            self.asked_edits.append(params.edit)
            return types.ApplyWorkspaceEditResult(True)

        extra = {
            types.WINDOW_SHOW_MESSAGE_REQUEST: ask_user,
            types.WORKSPACE_APPLY_EDIT: take_edit,
            types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS: lambda params: self.published[params.uri].append(params),
            types.CLIENT_REGISTER_CAPABILITY: lambda params: self.registered.extend(params.registrations),
            types.CLIENT_UNREGISTER_CAPABILITY: lambda params: None,
            types.WORKSPACE_CODE_LENS_REFRESH: lambda params: None,
            types.WORKSPACE_INLAY_HINT_REFRESH: lambda params: None,
        }
        register_lsp_features(self, DEFAULT_CLIENT_FEATURES | extra)

    async def begin(
        self, folder, capabilities="neovim", options=None, command=(*COMMAND, "serve", "--stdio")
    ):
        self.folder = folder
        if isinstance(capabilities, str):
            capabilities = pytest_lsp.client_capabilities(capabilities)
        await self.start_io(*map(str, command))
        params = types.InitializeParams(
            capabilities, root_uri=folder.as_uri(), initialization_options=options
        )
        self.offered = (await self.initialize_session(params)).capabilities

    async def until(self, condition):
        async def poll():
            while not (found := condition()):
                assert self._server.returncode is None, "the server exited"
                await asyncio.sleep(0.005)
            return found

        return await asyncio.wait_for(poll(), PATIENCE_SECONDS)

    async def current(self, uri):
        """The diagnostics of the newest version."""
        await self.until(
            lambda: self.published[uri] and self.published[uri][-1].version == self.versions[uri]
        )
        return list(self.published[uri][-1].diagnostics)

    async def next_set(self, uri, action):
        count = len(self.published[uri])
        action()
        await self.until(lambda: len(self.published[uri]) > count)
        return list(self.published[uri][-1].diagnostics)

    def open(self, text, name="a.mlir"):
        uri = name if ":" in name else (self.folder / name).as_uri()
        self.texts[uri], self.versions[uri] = text, self.versions.get(uri, 0) + 1
        item = types.TextDocumentItem(uri, "mlir", self.versions[uri], text)
        self.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return uri

    def close(self, uri):
        self.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def position(self, uri, offset):
        before = self.texts[uri][:offset].split("\n")
        codec, size = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}[
            self.offered.position_encoding
        ]
        return types.Position(len(before) - 1, len(before[-1].encode(codec)) // size)

    def range_of(self, uri, word):
        start = self.texts[uri].index(word)
        return types.Range(self.position(uri, start), self.position(uri, start + len(word)))

    def change(self, uri, old, new):
        """The notification that replaces the first `old`."""
        change = types.TextDocumentContentChangePartial(range=self.range_of(uri, old), text=new)
        self.texts[uri] = self.texts[uri].replace(old, new, 1)
        self.versions[uri] += 1
        identifier = types.VersionedTextDocumentIdentifier(uri=uri, version=self.versions[uri])
        return types.DidChangeTextDocumentParams(identifier, [change])

    def replace(self, uri, old, new):
        self.text_document_did_change(self.change(uri, old, new))

    def ask(self, method, uri, msg_id=None, **fields):
        """A request with an id of the test's own is sent at once, and not when it is awaited."""
        method = f"textDocument/{method}"
        params = types.METHOD_TO_TYPES[method][2](text_document=types.TextDocumentIdentifier(uri), **fields)
        if msg_id:
            return asyncio.wrap_future(self.protocol.send_request(method, params, msg_id=msg_id))
        return self.protocol.send_request_async(method, params)

    def ask_at(self, method, uri, word, **fields):
        return self.ask(method, uri, position=self.range_of(uri, word).start, **fields)

    async def actions(self, uri, word, **context):
        context = types.CodeActionContext(await self.current(uri), **context)
        return {
            a.title: a
            for a in await self.ask("codeAction", uri, range=self.range_of(uri, word), context=context)
        }

    def execute(self, command, *arguments):
        return self.workspace_execute_command_async(types.ExecuteCommandParams(command, list(arguments)))

    def configure(self, settings):
        self.workspace_did_change_configuration(types.DidChangeConfigurationParams(settings))


def applied(text, edits):
    """For ASCII text."""
    if isinstance(edits, types.WorkspaceEdit):
        edits = (
            edits.document_changes[0].edits if edits.document_changes else next(iter(edits.changes.values()))
        )
    places = [
        Range(*(Position(end.line, end.character) for end in (e.range.start, e.range.end))) for e in edits
    ]
    return apply_edits(text, [TextEdit(place, edit.new_text) for place, edit in zip(places, edits)])


def errors(diagnostics):
    return [each for each in diagnostics if each.severity == types.DiagnosticSeverity.Error]
