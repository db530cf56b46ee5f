"""Starting and ending other programs."""

import os
import sys
import time

import pytest

from spirv_mlir.execute.lit_piece import run_tool
from spirv_mlir.execute.processes import has_crashed
from spirv_mlir.execute.vulkan.child import Child
from spirv_mlir.execute.vulkan.messages import DeviceError
from spirv_mlir.text.interruption import Interrupted, yielding_to

# Adds a byte to a file a hundred times a second, for two minutes.
TICKER = "import time\nfor _ in range(12000): open('ticks', 'ab').write(b'.'); time.sleep(0.01)"
LAUNCHER = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"


def test_a_tool_that_is_stopped_takes_its_children_along(folder):
    ticks = folder / "ticks"
    with pytest.raises(Interrupted), yielding_to(ticks.exists):
        run_tool([sys.executable, "-c", LAUNCHER, TICKER], b"", str(folder), False)
    for _ in range(20):
        size = ticks.stat().st_size
        time.sleep(0.5)
        if ticks.stat().st_size == size:
            return
    pytest.fail("the child goes on")


def test_a_crash_is_not_taken_for_a_tool_s_verdict(folder):
    crash = "ctypes.windll.kernel32.ExitProcess(0xC0000005)" if os.name == "nt" else "os.kill(os.getpid(), 9)"
    codes = (f"import ctypes, os; {crash}", "raise SystemExit(1)")
    statuses = [run_tool([sys.executable, "-c", code], b"", str(folder), False)[0] for code in codes]
    assert [*map(has_crashed, statuses)] == [True, False]


def test_the_vulkan_worker_loads_numpy_and_answers_while_it_waits_for_calls(folder, monkeypatch):
    (folder / "vulkan.py").write_text("import numpy\nraise OSError")
    monkeypatch.syspath_prepend(folder)
    with pytest.raises(DeviceError, match="the Vulkan loader is not installed"):
        Child().call("devices", seconds=300)
