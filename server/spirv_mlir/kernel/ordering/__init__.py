"""The memory model: when two accesses by different invocations are ordered, and what is missing if not.

`semantics` says what one op releases, acquires and accesses. `history` follows an access through the barriers
and atomics that ran after it, which decides each pair. `gaps` finds what a racing pair lacks, and `advice`
words and mends that. `model` has the shortcuts that spare a kernel with plain barriers all of this.

A machine takes `memory_model_of` its kernel and adds each barrier and atomic to a `History`. It drops the
accesses that a barrier `settles`, if they and the later ones are plain. Two others that conflict are a race
unless `History.orders` them, and `gap_between` gives the race's `gap`.
"""
