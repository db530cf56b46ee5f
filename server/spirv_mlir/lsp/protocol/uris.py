"""The file that a URI names."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from pygls.uris import to_fs_path

from spirv_mlir.lsp.protocol.transport import RequestFailed

_LOCAL_HOST = re.compile(r"^file://localhost/", re.IGNORECASE)


def path_of(uri: str) -> str | None:
    """None for a buffer that has no file. Neovim calls an unnamed one `file://`."""
    path = folder_of(uri)
    return path if path and not path.endswith(("/", "\\")) else None


def viewed_binary(uri: str) -> str | None:
    """The file whose decoded text a read-only view shows. The view's path is that file's, with `.mlir`."""
    path = urlsplit(uri).path
    return path_of(f"file://{path.removesuffix('.mlir')}") if path.startswith("/") else None


def folder_of(uri: str) -> str | None:
    path = to_fs_path(_LOCAL_HOST.sub("file:///", uri)) or ""
    # pygls spells a drive in lower case, and Windows in upper.
    return path[0].upper() + path[1:] if path[1:2] == ":" else path or None


def local_path(uri: str) -> str:
    path = path_of(uri)
    if path is None:
        raise RequestFailed(f"`{uri}` is not a file on this machine; save a copy, and use that")
    return path
