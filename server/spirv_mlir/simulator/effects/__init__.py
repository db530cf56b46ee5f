"""The ops that touch memory or order it, or that read the launch. `compiling.py` imports each file."""
