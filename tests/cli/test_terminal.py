import io
from contextlib import closing

import pytest

from spirv_mlir.cli import terminal


@pytest.mark.parametrize(("is_terminal", "delay", "shown"), [(True, 0, True), (True, 999, False), (False, 0, False)])  # fmt: skip
def test_a_bar_shows_on_a_terminal_once_work_is_long_and_is_wiped(is_terminal, delay, shown, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(terminal, "_BAR_DELAY_SECONDS", delay)
    with closing(terminal.Progress(unit="launches")) as bar:
        bar.show(3, 8)
        bar.advance()
    assert ("3/8 launches" in screen.getvalue()) == shown
    assert not screen.getvalue().rstrip("\r").rpartition("\r")[2].strip()
