import json
import shutil

import pytest

import spirv_mlir
from spirv_mlir.dap.state import State
from spirv_mlir.execute.debugging.scanning import Scan
from tests import models
from tests.dap.client import Client, Failed, values
from tests.dap.conftest import compiled
from tests.support import COMMAND, cli, program, run

GIVEN = ("--groups", "2", "--buffer", "src=16xf32=iota", "--buffer", "1=17xf32=0", "--push", "n=7,k[0]=0.5")
HEAD = "#version 450\nlayout(local_size_x = 4) in;\nlayout(binding = 0) buffer B { uint data[]; };\n"


@pytest.fixture
def entered(client, race):
    assert client.launch(race[0], *GIVEN, stopOnEntry=True).start()["reason"] == "entry"
    return client


def run_to(client, source, *breakpoints):
    client.break_at(source, *breakpoints)
    stop = client.move("continue")
    client.break_at(source)
    return stop


def shader(client, folder, body, *flags, above="", **options):
    """The body starts on line 5, and the kernel stands there."""
    binary, source = compiled(folder, f"{HEAD}{above} void main() {{\n{body}\n}}\n")
    client.launch(binary, *(flags or ("--groups", "1")), **{"stopOnEntry": True, **options}).start()
    return source


def test_the_command_stops_at_a_race_and_runs_back_to_the_other_access(race):
    client = Client([*COMMAND, "debug"])
    assert client.capabilities["supportsStepBack"]
    stop = client.launch(race[0], *GIVEN).start()
    assert (stop["reason"], client.line, client.value("id")) == ("exception", 24, "0")
    assert client.frames()[0]["source"] == {"name": "kernel.comp", "path": str(race[1])}
    assert client.value("other") == "unset"
    info = client.ask("exceptionInfo", threadId=client.thread)
    assert info["exceptionId"] == "data-race"
    assert "reads `tile[7]`" in info["description"] and "\nline 22: invocation 7" in info["description"]
    client.move("reverseContinue")
    assert (client.line, client.value("id"), client.value("sum"), client.value("tile[7]")) == (
        22,
        "7",
        "50.0",
        "unset",
    )
    assert client.move("continue")["reason"] == "exception"
    assert client.move("continue") == {"event": "exited", "exitCode": 1}
    assert client.output.count("other 50.000000") == 2
    client.event("terminated")
    client.ask("disconnect")
    assert client.process.wait(60) == 0
    client.close()


def test_hazards_can_be_turned_off_and_are_still_told(client, race):
    assert client.ask("setExceptionBreakpoints", filters=[]) == {"breakpoints": []}
    assert client.launch(race[0], *GIVEN).start()["exitCode"] == 1
    assert any(line.startswith("data-race: ") for line in client.output)


def test_steps(entered):
    assert entered.line == 15
    assert entered.lines_after(*["next"] * 5) == [16, 17, 18, 17, 18]
    assert entered.lines_after("stepIn", "next") == [10, 11]
    assert [(each["name"], each["line"]) for each in entered.frames()] == [("twice", 11), ("main", 18)]
    assert (entered.value("x"), entered.value("y"), entered.value("i", depth=1)) == ("1.0", "2.0", "1")
    assert entered.lines_after("stepOut", "next", "stepBack", "stepBack", "stepBack") == [18, 17, 18, 17, 18]
    assert entered.value("i") == "0"
    assert entered.lines_after(*["stepBack"] * 4) == [17, 16, 15, 15]
    entered.move("next", granularity="instruction")
    assert entered.line == 15


def test_variables_have_the_source_s_names_and_types(entered, race):
    run_to(entered, race[1], {"line": 22, "condition": "id == 2"})
    scopes = entered.scopes()
    assert values(scopes["Locals"]) == {
        "id": "2",
        "sum": "20.0",
        "i": "2",
        "v": "[20.0, 3.0, 20.0]",
        "other": "unset",
    }
    assert [each["type"] for each in scopes["Locals"].values()] == ["uint", "float", "int", "vec3", "float"]
    assert values(scopes["Push constants"]) == {"p": "{n: 7, k: [0.5, 0.0]}"}
    assert values(scopes["Workgroup memory"]) == {"tile": "unset"}
    assert scopes["Built-ins"]["gl_GlobalInvocationID"]["value"] == "[2, 0, 0]"
    src = scopes["Buffers"]["src"]
    assert (src["type"], src["indexedVariables"]) == ("float[]", 16)
    assert values(entered.children(src, filter="indexed", start=14, count=5)) == {
        "[14]": "14.0",
        "[15]": "15.0",
    }
    assert entered.children(src, filter="named") == {}
    assert (
        entered.children(entered.children(scopes["Buffers"]["result"])["dst"])["[3]"]["evaluateName"]
        == "result.dst[3]"
    )
    across = entered.children(entered.children(scopes["Locals"]["v"])["x"])
    assert values(across) == {f"lane {n}": f"{6.0 * n + 8}" for n in range(8)}


def test_evaluate(entered, race):
    run_to(entered, race[1], 23)
    texts = (
        "src[id + 3]",
        "v.y",
        "v[0] * 2",
        "tile[7 - lane]",
        "sum > 1e9",
        "src[16]",
        "other + 1",
        "p.k.x == 0.5",
    )
    assert [entered.value(each, 2) for each in texts] == [
        "4.0",
        "3.0",
        "28.0",
        "44.0",
        "false",
        "out of bounds",
        "undefined",
        "true",
    ]
    assert entered.evaluate("p.n", format={"hex": True})["result"] == "0x7"
    for text, message in (
        ("summ", "did you mean `sum`"),
        ("p.m", "no member `m`"),
        ("id[0]", "no parts"),
        ("id +", "wanted"),
    ):
        with pytest.raises(Failed, match=message):
            entered.value(text)


def test_breakpoints_move_to_code_or_say_why_not(entered, race):
    asked = 13, 40, {"line": 18, "condition": "i = 1"}, {"line": 18, "hitCondition": "often"}
    moved, *refused = entered.break_at(race[1], *asked)
    assert (moved["verified"], moved["line"]) == (True, 15)
    assert [each["verified"] for each in refused] == [False] * 3
    assert "write `==`" in refused[1]["message"]
    assert not entered.break_at(race[1].with_name("other.comp"), 3)[0]["verified"]


def test_a_breakpoint_set_before_the_launch_stops_on_the_first_line(client, race):
    (early,) = client.break_at(race[1], 15)
    client.launch(race[0], *GIVEN)
    assert client.event("breakpoint")["breakpoint"] == {"id": early["id"], "verified": True, "line": 15}
    assert client.start()["hitBreakpointIds"] == [early["id"]]


def test_a_condition_finds_its_invocation_in_any_workgroup(entered, race):
    stop = run_to(entered, race[1], {"line": 18, "condition": "lane == 5 and sum > 1e1 and workgroup == 1"})
    assert (stop["reason"], stop["threadId"], entered.value("i")) == ("breakpoint", 6, "2")
    assert entered.threads()[5] == "invocation 5 of workgroup 1: active"
    assert "no variable `nope`" in run_to(entered, race[1], {"line": 21, "condition": "nope"})["text"]


def test_hits_count_from_the_start_in_both_directions(entered, race):
    run_to(entered, race[1], 21)
    entered.break_at(race[1], {"line": 10, "hitCondition": "<= 2"})
    assert [entered.move("reverseContinue") and entered.value("i", depth=1) for _ in range(2)] == ["1", "0"]
    assert entered.move("reverseContinue")["reason"] == "entry"
    entered.break_at(race[1], {"line": 10, "hitCondition": "3"})
    assert entered.move("continue") and entered.value("i", depth=1) == "2"


def test_log_points(entered, race):
    entered.break_at(
        race[1], {"line": 18, "condition": "gl_GlobalInvocationID.x == 9", "logMessage": "{i}: {sum}"}
    )
    assert entered.move("continue")["reason"] == "exception"
    assert entered.output[-4:-1] == ["0: 0.0", "1: 2.0", "2: 6.0"]


def test_who_wrote_this_across_batches_of_workgroups(client, tmp_path):
    body = "uint id = gl_GlobalInvocationID.x;\nif (id == 6) data[1] = 41;\nif (id == 40001) atomicAdd(data[1], 1);"
    client.ask("setExceptionBreakpoints", filters=[])
    shader(client, tmp_path, body, "--groups", "20000", "--buffer", "0=2xi32=0", stopAtEnd=True)
    assert client.move("continue")["text"] == "the end of the launch"
    assert client.threads()[0].endswith("returned")
    info = client.ask(
        "dataBreakpointInfo", name="[1]", variablesReference=client.evaluate("data")["variablesReference"]
    )
    assert client.ask("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"]}])["breakpoints"][0][
        "verified"
    ]
    for line, who, value in (
        (7, "invocation 1 of workgroup 10000", "42"),
        (6, "invocation 2 of workgroup 1", "41"),
    ):
        stop = client.move("reverseContinue")
        assert (stop["reason"], stop["text"]) == ("data breakpoint", f"{who} wrote data[1]")
        assert (client.line, client.value("data[1]")) == (line, value)
    assert client.move("continue")["text"].startswith("invocation 1 of workgroup 10000")


def test_data_breakpoints_on_workgroup_memory(entered):
    entered.ask("setExceptionBreakpoints", filters=[])
    entered.watch("tile[5]", accessType="readWrite")
    texts = [entered.move("continue")["text"] for _ in range(2)]
    assert texts == ["invocation 5 of workgroup 0 wrote tile[5]", "invocation 2 of workgroup 0 read tile[5]"]
    assert entered.ask("dataBreakpointInfo", name="sum")["dataId"] is None
    assert not entered.ask("setDataBreakpoints", breakpoints=[{"dataId": "old"}])["breakpoints"][0][
        "verified"
    ]


def test_threads_show_who_waits_and_a_step_follows_its_invocation(client, tmp_path):
    body = "uint id = gl_LocalInvocationID.x;\nif (id == 3) return;\nif (id == 0)\ndata[0] = 1;\nelse if (id == 1)\ndata[1] = 2;\nbarrier();\ndata[id] = 3;"
    source = shader(client, tmp_path, body)
    run_to(client, source, 8)
    states = [each.partition(": ")[2] for each in client.threads()]
    assert states == ["active", "waits for another branch", "waits for another branch", "returned"]
    assert client.frames(2)[0]["line"] == 9
    assert client.move("next", 2)["threadId"] == 2 and client.line == 10
    assert client.threads()[0] == "invocation 0: waits at a barrier"
    assert client.move("continue")["description"] == "divergent-barrier"
    assert client.move("reverseContinue")["threadId"] == 4 and client.line == 6


def test_another_workgroup_can_be_chosen(client, tmp_path):
    source = shader(
        client, tmp_path, "uint id = gl_GlobalInvocationID.x;\ndata[id] = id;", "--groups", "9000"
    )
    run_to(client, source, 6)
    client.ask("chooseWorkgroup", workgroup="3")
    assert client.wait() and (client.line, client.value("id")) == (6, "12")
    client.evaluate("workgroup 8999", context="repl")
    assert client.wait() and (client.line, client.value("gl_GlobalInvocationID.x")) == (5, "35996")
    assert client.move("stepBack")["reason"] == "entry" and client.value("workgroup") == "8999"
    with pytest.raises(Failed, match="there is no workgroup"):
        client.ask("chooseWorkgroup", workgroup="9000")
    client.ask("chooseWorkgroup", workgroup="0")
    assert client.wait() and client.value("workgroup") == "0"


def test_what_is_undefined_names_its_line(client, tmp_path):
    shader(client, tmp_path, "uint never, far = 40;\nuint a = never + 1;\nuint b = 1u << far;\ndata[0] = a;")
    assert client.move("continue")["description"] == "uninitialized-read" and client.line == 8
    assert [client.value(each) for each in "ab"] == [
        "undefined: line 6 read `never`, which was unset",
        "undefined by line 7",
    ]
    assert client.move("reverseContinue") and client.line == 6


def test_pause_and_a_new_breakpoint_while_it_runs(client, tmp_path):
    source = shader(
        client, tmp_path, "uint n = 0;\nfor (uint i = 0; i < 4000000000u; i++)\nn += 2;\ndata[0] = n;"
    )
    client.ask("continue", threadId=1)
    with pytest.raises(Failed, match="running"):
        client.frames()
    assert client.threads()[0] == "invocation 0"
    client.break_at(source, {"line": 7, "condition": "i > 500"})
    assert client.wait()["reason"] == "breakpoint"
    client.break_at(source)
    client.ask("continue", threadId=1)
    assert client.move("pause")["reason"] == "pause" and client.line in (6, 7)
    client.ask("continue", threadId=1)
    client.ask("terminate")
    assert client.wait()["event"] == "terminated"


def test_without_its_source_a_binary_shows_its_mlir(client, race, tmp_path):
    client.launch(shutil.copy(race[0], tmp_path), *GIVEN).start()
    frame = client.frames()[0]
    lines = client.ask("source", source=frame["source"], sourceReference=1)["content"].split("\n")
    result, _, op = lines[frame["line"] - 1].strip().partition(" = ")
    pointer = op.split()[2]
    assert (frame["name"], client.value(pointer), client.value("%sum")) == ("@main", "&tile[7] → 50.0", "8.0")
    with pytest.raises(Failed, match="no value here"):
        client.value(result)
    asked = {"source": frame["source"], "breakpoints": [{"line": frame["line"] + 1}]}
    assert client.ask("setBreakpoints", **asked)["breakpoints"][0]["verified"]
    assert client.move("continue")["reason"] == "breakpoint"
    assert client.scopes()["Locals"][result]["value"] == "50.0"


def test_show_mlir_lines_from_zero_uris_and_an_edit(race, tmp_path):
    (path := tmp_path / "a b.mlir").write_text(text := spirv_mlir.deserialize(race[0].read_bytes()))
    shutil.copy(race[1], tmp_path)
    client = Client(linesStartAt1=False, pathFormat="uri")
    line = next(n for n, each in enumerate(text.split("\n")) if "spirv.FMul" in each)
    client.launch(path.as_uri(), *GIVEN, showMlir=True).break_at(path.as_uri(), line)
    assert client.start() and (client.line, client.frames()[0]["source"]["path"]) == (line, path.as_uri())
    path.write_text("gone")
    assert client.lines_after("next", "next") == [line + 1, line + 2]
    assert sum("a b.mlir has changed" in each for each in client.output) == 1
    client.close()


def test_a_source_that_changed_since_it_was_compiled_is_named(client, race, tmp_path):
    (tmp_path / race[1].name).write_text("\n" + race[1].read_text())
    client.launch(shutil.copy(race[0], tmp_path), *GIVEN).start()
    assert "kernel.comp has changed since it was compiled, so its lines may not match" in client.output


def test_one_hazard_is_run_to_past_others(client, tmp_path):
    body = "data[0] = gl_LocalInvocationID.x;\ndata[9] = 1;"
    shader(client, tmp_path, body, "--groups", "1", "--buffer", "0=2xi32=0", hazard={"code": "out-of-bounds"})
    assert (client.stop["description"], client.line) == ("out-of-bounds", 6)
    assert client.move("reverseContinue")["description"] == "data-race"


def test_expectations_are_checked_at_the_end(client, tmp_path):
    flags = "--groups", "1", "--expect", "0=4xi32=0,1,2,4"
    shader(
        client, tmp_path, "data[gl_LocalInvocationID.x] = gl_LocalInvocationID.x;", *flags, stopOnEntry=False
    )
    assert client.stop["exitCode"] == 1 and client.output[-1].endswith("1 error")


def test_what_the_simulator_cannot_finish_stops_there(client, tmp_path):
    shader(client, tmp_path, "uint far = 1u << 28;\ndata[far] = 1;", "--groups", "1")
    assert "is made up" in client.move("continue")["text"] and client.line == 6
    assert client.lines_after("stepBack", "stepBack") == [6, 5]
    assert client.move("continue")["reason"] == "exception"
    assert client.move("continue")["exitCode"] == 2


def test_a_dispatch_of_a_model(client, tmp_path):
    (path := tmp_path / "model.mlir").write_text(text := models.model())
    client.launch(path, "--input", "4xf32=1,2,3,4", dispatch=0)
    client.break_at(path, next(n for n, each in enumerate(text.split("\n"), 1) if "spirv.FAdd" in each))
    assert client.start() and client.value("%x") == "1.0"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"program": None}, "needs a `program`"),
        ({"program": "missing.spv"}, "missing.spv: cannot read"),
        ({"args": "--groups 2"}, "`args` must be a list"),
        ({"args": ["--grups", "2"]}, "unrecognized arguments"),
        ({"args": ["--buffer", "nope=4xf32=1"]}, "no buffer `nope`"),
        ({"args": ["--device", "vulkan"]}, "only the simulator"),
        ({"args": GIVEN, "workgroup": "5"}, "no workgroup"),
        ({"cwd": "no/such/folder"}, "`cwd`"),
    ],
)
def test_a_bad_launch_costs_one_message(client, race, arguments, message):
    with pytest.raises(Failed, match=message):
        client.ask("launch", **{"program": str(race[0]), **arguments})
    assert client.threads() == [] and client.output == []


def test_bad_requests_and_faults_cost_one_message(entered, monkeypatch):
    stale = entered.frames()[0]["id"]
    entered.move("next")
    monkeypatch.setattr(State, "stack_trace", lambda *_: 1 / 0)
    for command, arguments, message in (
        ("goto", {}, "no request `goto`"),
        ("scopes", {"frameId": stale}, "moved on"),
        ("next", {"threadId": 99}, "no thread 99"),
        ("exceptionInfo", {}, "not stopped at a hazard"),
        ("stackTrace", {}, "internal error: ZeroDivisionError"),
    ):
        with pytest.raises(Failed, match=message):
            entered.ask(command, **arguments)
    monkeypatch.setattr(Scan, "stops", lambda *_: 1 / 0)
    assert entered.move("next")["event"] == "terminated" and "internal error" in entered.output[-1]


def test_input_that_is_no_protocol():
    done = cli("debug", stdin=json.dumps({"type": "request"}) + "\n\n")
    assert done.returncode == 2 and "not the Debug Adapter Protocol" in done.stderr


def test_an_open_launch_is_the_searched_one_that_meets_a_hazard(client, tmp_path):
    above = "layout(push_constant) uniform P { uint n; }; shared uint last;"
    binary, _ = compiled(
        tmp_path, f"{HEAD}{above} void main() {{\nif (n == 77) last = gl_LocalInvocationID.x;\n}}"
    )
    assert client.launch(binary).start()["description"] == "data-race"
    assert client.value("n") == "77" and "n=77" in client.output[1]


def test_hlsl_has_its_own_type_names_and_no_wrapper_in_a_buffer(client, tmp_path):
    hlsl = "RWStructuredBuffer<float3> points;\n[numthreads(2, 1, 1)] void main(uint i : SV_GroupIndex) {\npoints[i] *= 2; }"
    (tmp_path / "a.hlsl").write_text(hlsl)
    assert not run(
        program("glslc"), "-g", "-fshader-stage=comp", "a.hlsl", "-o", "a.spv", cwd=tmp_path
    ).returncode
    client.launch(tmp_path / "a.spv", "--groups", "1", "--buffer", "0=8xf32=iota", stopOnEntry=True).start()
    point = client.evaluate("points[1]")
    assert (point["type"], point["result"]) == ("float3", "[4.0, 5.0, 6.0]")


def test_addresses_arrays_of_buffers_constants_and_included_files(client, tmp_path):
    (tmp_path / "halve.glsl").write_text("void halve(inout S s) {\ns.h = s.h / 2.0hf;\n}\n")
    glsl = """#version 450
    #extension GL_EXT_buffer_reference : require
    #extension GL_EXT_shader_explicit_arithmetic_types : require
    layout(local_size_x = 2) in;
    layout(constant_id = 0) const int N = -3;
    layout(buffer_reference) buffer Ref { int cells[]; };
    layout(push_constant) uniform P { Ref ref; };
    layout(binding = 0) buffer B { int64_t data[]; } both[2];
    struct S { float16_t h; bool b; mat2 m; int8_t k[2]; };
    int total;
    #include "halve.glsl"
    void main() {
      S s = S(3.0hf, true, mat2(1, 2, 3, 4), int8_t[2](int8_t(N), int8_t(1)));
      halve(s);
      total = ref.cells[1] = N;
      both[1].data[0] = total;
    }"""
    client.launch(compiled(tmp_path, glsl)[0], "--groups", "1").break_at(tmp_path / "halve.glsl", 3)
    client.start()
    assert [(each["source"]["name"], each["line"]) for each in client.frames()] == [
        ("halve.glsl", 3),
        ("kernel.comp", 14),
    ]
    assert client.value("s") == "{h: 1.5, b: true, m: [[1.0, 2.0], [3.0, 4.0]], k: [-3, 1]}"
    assert values(client.scopes()["Globals"]) == {"total": "unset"}
    assert client.lines_after("next", "next", "next", "next") == [14, 15, 16, 17]
    assert [client.value(each) for each in ("N", "total", "ref.cells[1]", "both[1].data[0]")] == ["-3"] * 4
    client.scopes()
    client.watch("ref.cells[1]")
    assert client.move("reverseContinue") and client.line == 15
