"""Headless Neovim, with the plugin and the real server."""

from pathlib import Path

import pytest

from tests.support import PROJECT, program, run


@pytest.fixture
def neovim(workspace, editor_environment, tmp_path):
    def play(scenario):
        init = tmp_path / "init.lua"
        init.write_text(f"vim.opt.runtimepath:append([[{PROJECT / 'neovim'}]])")
        script = Path(__file__).with_name("neovim_session.lua")
        command = [program("nvim"), "--headless", "-u", init, "-l", script, scenario]
        result = run(*command, cwd=workspace, env=editor_environment)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return play


def test_mends_hovers_and_serializes_an_example(neovim, workspace):
    unsaved = (workspace / "broken.mlir").read_text()
    assert "saw a healthy report" in neovim("session")
    assert (workspace / "broken.mlir").read_text() == unsaved
    verdict = run(program("spirv-val"), "--target-env", "vulkan1.1", workspace / "broken.spv")
    assert verdict.returncode == 0, verdict.stderr


def test_a_missing_server_says_how_to_install_it(neovim):
    assert "saw how to install" in neovim("missing_server")


def test_settings_reach_the_server(neovim):
    assert "saw the warning become an error" in neovim("editor_settings")


def test_steps_through_a_log_and_runs_a_piece_of_a_test(neovim, compiler_files):
    assert "saw the held binary" in neovim("compiler_files")


def test_a_file_named_log_is_mlir_only_if_it_has_dumps(neovim):
    assert "saw a server for the log" in neovim("named_log")


def test_the_instructions_follow_their_module_through_a_reload(neovim):
    assert "saw an unnamed buffer refused" in neovim("reload")


def test_runs_a_kernel(neovim):
    assert "saw a run cancelled" in neovim("kernel")


def test_hands_a_launch_to_nvim_dap(neovim):
    assert "saw the launch" in neovim("debugger")
