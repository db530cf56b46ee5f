"""Runs a kernel on NumPy arrays, many workgroups at a time, and finds its hazards. See `machine.py`."""
