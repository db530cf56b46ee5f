"""Faults of a kernel that follow from its text, found by walking a workgroup through it without data.

The walk works with the numbers, built-ins and paths of `analysis/lanes`, over all invocations at once. Here
a lane is an invocation's index in its workgroup. `search.py` is the way in.
"""
