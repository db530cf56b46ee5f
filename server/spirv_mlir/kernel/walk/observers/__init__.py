"""What checks or measures a walk. Each is an `Observer` of `machine/state.py`, in a file of its own."""
