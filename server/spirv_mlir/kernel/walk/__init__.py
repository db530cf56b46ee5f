"""Takes one workgroup through a program with the buffers unknown. A lane is an invocation's index in it.

`values/` is what a register holds, `machine/` executes, and `observers/` check and measure what it does.
`search.py` attaches the observers that find hazards.
"""
