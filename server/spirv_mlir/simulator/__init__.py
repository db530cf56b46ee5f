"""Takes a launch through a program with real bytes, each instruction for many invocations at once.

`simulation.py` is the way in. The machine only executes; all that checks or measures is in `observers/`.
"""
