"""The packaged extension, installed in code-server and driven in Chromium."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
import zipfile

import pytest

from spirv_mlir import __version__, serialize
from spirv_mlir.analysis.logs.novelty import SHORT_LOG
from tests.lsp.samples import LIT_TEST
from tests.support import PROJECT, program, run

USER_SETTINGS = {
    "workbench.startupEditor": "none",
    "workbench.colorTheme": "Default Dark Modern",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.hover.above": False,
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "files.autoSave": "off",
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "security.workspace.trust.startupPrompt": "never",
    "telemetry.telemetryLevel": "off",
    "window.title": "${activeEditorShort}",
}


def succeed(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A fresh copy of the extension's folder, with its dependencies and the .vsix."""
    npm = program("npm")
    folder = tmp_path_factory.mktemp("build") / "vscode-extension"
    generated = shutil.ignore_patterns("node_modules", "dist", "build", "*.vsix", "__pycache__")
    for name in ("vscode-extension", "server", "grammar", "examples"):
        shutil.copytree(PROJECT / name, folder.parent / name, ignore=generated)
    for name in ("LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(PROJECT / name, folder.parent)
    succeed(npm, "ci", "--ignore-scripts", "--prefer-offline", cwd=folder)
    succeed(npm, "run", "package", cwd=folder, env={**os.environ, "PYTHON": sys.executable})
    return folder


@pytest.fixture
def vscode(request, workspace, editor_environment, tmp_path, tmp_path_factory):
    code_server, chromium = program("code-server"), program("chromium")
    built = request.getfixturevalue("built")
    # It holds a socket, whose path must be short.
    user = tmp_path_factory.mktemp("code") / "User"
    user.mkdir(parents=True)
    (user / "settings.json").write_text(json.dumps(USER_SETTINGS))
    command = [code_server, "--user-data-dir", user.parent, "--extensions-dir", tmp_path / "extensions"]
    # An empty gallery keeps it off the network. Without VSCODE_CLI it takes PATH from a login shell.
    environment = {**editor_environment, "EXTENSIONS_GALLERY": "{}", "VSCODE_CLI": "1"}
    # conda's launcher runs the first `node` on PATH, and needs the one that it came with.
    environment["PATH"] = os.path.dirname(code_server) + os.pathsep + environment["PATH"]
    succeed(*command, "--install-extension", built / "spirv-mlir.vsix", env=environment)
    command += [
        "--bind-addr",
        "127.0.0.1:0",
        "--auth",
        "none",
        "--disable-telemetry",
        "--disable-update-check",
    ]
    command += ["--disable-proxy"]

    def play(scenario, *flags, driver="drive.mjs", has_server=True):
        if not has_server:
            hide_servers(environment, tmp_path)
        log = tmp_path / "code-server.log"
        with log.open("w") as output:
            server = subprocess.Popen(
                [*command, *flags], stdout=output, stderr=output, env=environment, start_new_session=True
            )
        try:
            arguments = [scenario, address_of(server, log), workspace, chromium, tmp_path]
            return succeed(program("node"), built / "test" / driver, *arguments)
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)
                server.wait()

    return play


def hide_servers(environment, home):
    """Leaves a Python, though the tests' own stands beside a server."""
    (home / "bin").mkdir()
    (home / "bin/python3").symlink_to(os.path.realpath(sys.executable))
    folders = [
        each for each in environment["PATH"].split(os.pathsep) if not shutil.which("spirv-mlir", path=each)
    ]
    environment.update(PATH=os.pathsep.join([*folders, str(home / "bin")]), HOME=str(home))
    environment.pop("PYTHONPATH", None)


def address_of(server, log):
    deadline = time.monotonic() + 300
    while not (found := re.search(r"listening on (http://127\.0\.0\.1:\d+)/", log.read_text())):
        assert server.poll() is None and time.monotonic() < deadline, log.read_text()
        time.sleep(0.1)
    return found[1]


def test_unit_tests_pass(built):
    assert re.search(r"\bpass [1-9]", succeed(program("npm"), "test", cwd=built))


def test_the_extension_has_the_servers_version(built):
    with zipfile.ZipFile(built / "spirv-mlir.vsix") as package:
        assert json.loads(package.read("extension/package.json"))["version"] == __version__


def test_installs_its_own_server_and_walks_through_an_example(vscode, tmp_path_factory):
    assert "saw the debugger" in vscode(
        "firstStart", "--disable-workspace-trust", driver="install.mjs", has_server=False
    )
    [python] = tmp_path_factory.getbasetemp().glob("code[0-9]*/User/globalStorage/*/env-*/bin/python")
    hint = "from spirv_mlir.execute.vulkan.worker import install_command; print(install_command('vulkan'))"
    assert shlex.split(succeed(python, "-I", "-c", hint)) == [str(python), "-m", "pip", "install", "vulkan"]


def test_mends_hovers_and_serializes_an_example(vscode, workspace):
    assert "saw the binary as MLIR" in vscode("session", "--disable-workspace-trust")
    succeed(program("spirv-val"), "--target-env", "vulkan1.1", workspace / "broken.spv")


def test_runs_a_kernel_steps_through_a_log_and_runs_a_test(compiler_files, vscode, workspace):
    """In one session, since the editor takes longer to start than to do any of these."""
    configure(workspace, tools={"mlir-opt": "/from/the/project"})
    assert "saw the held binary" in vscode("compilerWork", "--disable-workspace-trust")


def test_shows_a_binary_a_profile_and_a_file_named_log(vscode, workspace):
    (workspace / "race.spv").write_bytes(serialize((workspace / "race.mlir").read_text()))
    (workspace / "build.log").write_text("Compiling\n*** IR Dump After InstCombinePass ***\n")
    dump = "// -----// IR Dump After CSE (cse) //----- //\nmodule {\n}\n\n"
    located = f'{dump.rstrip()} loc(#here)\n#here = loc("race.mlir":3:1)\n'
    (workspace / "passes.log").write_text("warning: first\n" + dump * (SHORT_LOG // 4) + located)
    assert "saw a link at the end" in vscode("views", "--disable-workspace-trust")


def test_stops_at_a_race_and_runs_back_to_the_other_access(vscode, workspace):
    shutil.copy(PROJECT / "examples/reverse.comp", workspace)
    succeed(program("glslc"), "-g", "reverse.comp", "-o", "reverse.spv", cwd=workspace)
    assert "saw a variable at the other access" in vscode(
        "race", "--disable-workspace-trust", driver="debug.mjs"
    )


def configure(workspace, **settings):
    (workspace / ".vscode").mkdir()
    (workspace / ".vscode/settings.json").write_text(
        json.dumps({f"spirv-mlir.{k}": v for k, v in settings.items()})
    )


def test_runs_the_workspaces_server_only_once_trusted(vscode, workspace, server_program):
    (workspace / "test.mlir").write_text(LIT_TEST)
    record, real = shlex.quote(str(workspace / "has-run")), shlex.quote(server_program)
    for wrapper in (workspace / "tools/spirv-mlir", workspace / ".venv/bin/spirv-mlir"):
        wrapper.parent.mkdir(parents=True)
        wrapper.write_text(f'#!/bin/sh\necho "$0" >> {record}\nexec {real} "$@"\n')
        wrapper.chmod(0o755)
    configure(workspace, serverPath="${workspaceFolder}/tools/spirv-mlir", targetEnv="vulkan1.1")
    assert "saw the workspace's server once trusted" in vscode("trust")


def test_a_missing_server_says_how_to_install_it(vscode, workspace):
    configure(workspace, serverPath="no-such-spirv-mlir")
    assert "saw how to install" in vscode("missing", "--disable-workspace-trust")
