"""The rows of the table of host ops. Importing this package fills it."""

from spirv_mlir.kernel.host.ops import control, hal, memrefs, scalars, stream

__all__ = ["control", "hal", "memrefs", "scalars", "stream"]
