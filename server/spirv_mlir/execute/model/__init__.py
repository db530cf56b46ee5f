"""Runs a whole program: its host function on `kernel/host`, and each dispatch on the simulator."""
