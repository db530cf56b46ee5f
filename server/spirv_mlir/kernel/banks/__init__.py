"""Bank conflicts of workgroup memory, and the groups of variables that multiply-accumulates read."""
