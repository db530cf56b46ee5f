"""The child process: reads pickled calls from stdin, makes them on the driver, and pickles the replies."""

from __future__ import annotations

import os
import pickle
import shlex
import subprocess
import sys
import threading
from importlib.util import find_spec
from queue import SimpleQueue
from typing import Any, BinaryIO

from spirv_mlir.execute.vulkan.messages import DeviceError
from spirv_mlir.text.stdio import take_stdio

_NO_LOADER = (
    "the Vulkan loader is not installed; install your GPU's driver and the loader "
    "(on Debian or Ubuntu: apt install libvulkan1 mesa-vulkan-drivers)"
)


def serve() -> None:
    calls, replies = take_stdio()
    requests: SimpleQueue[tuple[str, tuple[Any, ...]]] = SimpleQueue()
    threading.Thread(target=_read, args=(calls, requests), daemon=True).start()
    driver = None
    while True:
        method, arguments = requests.get()
        try:
            driver = driver or _start()
            reply = getattr(driver, method)(*arguments)
        except Exception as error:
            reply = error if isinstance(error, DeviceError) else DeviceError(_explained(error))
        pickle.dump(reply, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()


def _read(calls: BinaryIO, requests: SimpleQueue[tuple[str, tuple[Any, ...]]]) -> None:
    """Ends the process when its parent goes, even while the driver hangs."""
    try:
        while True:
            requests.put(pickle.load(calls))
    finally:
        os._exit(0)


def _start() -> object:
    try:
        from spirv_mlir.execute.vulkan.driver import Driver
    except ImportError:
        raise DeviceError(
            f"running on a device needs the `vulkan` package: {install_command('vulkan')}"
        ) from None
    except OSError:
        raise DeviceError(_NO_LOADER) from None
    return Driver()


def install_command(package: str) -> str:
    """Adds a package to the environment that we run in, whether pipx, pip or uv made that."""
    if os.path.isfile(os.path.join(sys.prefix, "pipx_metadata.json")):
        words = ["pipx", "inject", os.path.basename(sys.prefix), package]
    elif find_spec("pip"):
        words = [sys.executable, "-m", "pip", "install", package]
    else:
        words = ["uv", "pip", "install", "--python", sys.executable, package]
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _explained(error: Exception) -> str:
    name = type(error).__name__
    if name == "VkErrorDeviceLost":
        return "the Vulkan device was lost; the simulator shows whether the kernel is at fault"
    if name.startswith("VkErrorOutOf") or isinstance(error, MemoryError):
        return "the Vulkan driver ran out of memory; give smaller buffers"
    return (
        f"the Vulkan driver failed with {name}{f': {error}' if str(error) else ''}; "
        "`spirv-mlir lint --target-env vulkan1.3` shows whether the binary is valid"
    )
