"""The parts of `run`, `passes` and `diff` that run kernels, beyond a single launch."""
