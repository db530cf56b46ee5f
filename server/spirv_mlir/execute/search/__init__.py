"""Tries launches of a kernel whose host is not known. `searching.py` is the way in.

`exploring.py` proposes launches, `steering.py` those that open a shut branch, and `bench.py` runs them.
`settling.py` finds out whose fault each hazard is, and `reporting.py` words the result.
"""
