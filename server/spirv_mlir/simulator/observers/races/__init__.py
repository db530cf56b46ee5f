"""Finds data races, by the rule in `kernel/ordering`.

A `Shadow` of each memory finds the accesses that conflict with one that no barrier has settled, for all
invocations at once. In most kernels each of those is a race. Where the kernel may have ordered them some
other way, a `Ledger` keeps every access, and `History` decides each pair.
"""
