"""The order among packages is in pyproject.toml; this holds the order among files."""

from graphlib import TopologicalSorter

import grimp


def test_no_files_import_each_other_in_a_cycle():
    """Imports inside functions and under `TYPE_CHECKING` count too."""
    graph = grimp.build_graph("spirv_mlir", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    # A cycle raises an error that lists its files.
    assert "spirv_mlir.cli.main" in TopologicalSorter(imports).static_order()
