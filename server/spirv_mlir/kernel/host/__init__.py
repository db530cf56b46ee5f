"""The host's side of a program: the functions that allocate buffers and launch kernels."""
