"""The parts of `spirv-mlir lint`."""
