"""How a kernel is launched. Each part comes from a flag, else a `run` comment, else the file, or is open.

`request.py` has what a user asks, `resolver.py` makes a `Plan` of it, and `guesses.py` fills what is open.
"""
