import spirv_mlir
from spirv_mlir.checks import analyse
from spirv_mlir.execute.search.searching import Search
from spirv_mlir.kernel.launch.guesses import first_guesses
from spirv_mlir.kernel.launch.kernels import kernels_in
from spirv_mlir.kernel.launch.request import Request
from spirv_mlir.kernel.launch.resolver import resolve
from spirv_mlir.text.positions import Position, Range
from tests.models import DYNAMIC, dispatch, model
from tests.support import cli

IN_PLACE = dispatch("%t", "%t", to="%in")


def plan_of(text, **asked):
    return resolve(kernels_in(analyse(text).modules[0])[0], Request(**asked))


def shapes(plan):
    return [(each.groups[0], *each.parameters.values()) for each in first_guesses(plan)]


def test_the_host_closes_the_launch():
    plan = plan_of(model(IN_PLACE))
    assert (plan.open.groups, plan.open.parameters, plan.aliases) == (False, (), {(0, 1): (0, 0)})
    assert shapes(plan) == [(4, 0, 4)]
    assert plan.launch.binding_sizes == {(0, 0): 32, (0, 1): 32}


def test_a_flag_overrides_the_host_whose_sizes_then_do_not_hold():
    plan = plan_of(model(IN_PLACE), groups=(9, 1, 1))
    assert (shapes(plan), plan.launch.binding_sizes, plan.aliases) == ([(9, 0, 4)], {}, {})


def test_what_two_dispatches_give_differently_is_tried_both_ways():
    plan = plan_of(model(dispatch("%x", "%t") + IN_PLACE))
    assert [each.offset for each in plan.open.parameters] == [4]
    assert shapes(plan) == [(4, 0, 0), (4, 0, 4)]


def test_only_the_dynamic_sizes_vary():
    plan = plan_of(model(IN_PLACE, extent=DYNAMIC))
    assert plan.open.groups
    assert shapes(plan) == [(n, 0, n) for n in (3, 100, 1, 64)]


def test_an_edit_to_the_host_outdates_what_was_found_of_a_kernel():
    document = analyse(model(IN_PLACE))
    document.reports()
    kernel = kernels_in(document.modules[0])[0]
    assert kernel in kernel.piece.function_facts
    line = next(n for n, text in enumerate(document.lines) if "%n = arith.constant 4" in text)
    column = document.lines[line].index("4")
    document.edit(Range(Position(line, column), Position(line, column + 1)), "6")
    assert kernels_in(document.modules[0])[0] is kernel
    assert not kernel.piece.function_facts.get(kernel)
    assert resolve(kernel, Request()).launch.groups == (6, 1, 1)


def test_one_kernel_is_held_to_the_hosts_sizes(tmp_path):
    (path := tmp_path / "model.mlir").write_text(model(dispatch("%x", "%y", to="%i1")))
    result = cli("run", path, "--entry", "double")
    assert result.returncode == 1
    assert "bytes 16 to 19, but `@out` has 16 bytes" in result.stdout


def test_a_search_keeps_to_the_hosts_launches_and_excuses_none():
    static = spirv_mlir.run(model(dispatch("%x", "%y") + dispatch("%x", "%y", to="%i1")), entry="double")
    assert [each.code for each in static.diagnostics] == ["out-of-bounds"]
    search = Search(plan_of(model(IN_PLACE, extent=DYNAMIC)))
    tried = {(run.launch.groups[0], *run.launch.parameters.values()) for run in search.bench.runs}
    assert (tried, search.verdicts) == ({(n, 0, n) for n in (3, 100, 1, 64)}, {})
