"""The order among packages is in pyproject.toml; this holds the order among files."""

from graphlib import TopologicalSorter

import grimp

# Imports between two files of one of these packages are not judged.
EXEMPT = ("spirv_mlir.kernel.walk.", "spirv_mlir.simulator.")


def test_no_files_import_each_other_in_a_cycle():
    """Imports inside functions and under `TYPE_CHECKING` count too."""
    graph = grimp.build_graph("spirv_mlir", cache_dir=None)
    imports = {
        module: [
            other
            for other in graph.find_modules_directly_imported_by(module)
            if not any(module.startswith(package) and other.startswith(package) for package in EXEMPT)
        ]
        for module in graph.modules
    }
    # A cycle raises an error that lists its files.
    assert "spirv_mlir.cli.main" in TopologicalSorter(imports).static_order()
