"""Runs a program for all lanes of a workgroup at once, and tells observers what happens.

At a branch on an unknown value, lanes go both ways, and are *unsure* until those ways have met again. What
the sure lanes do happens whatever the buffers hold. `control.py` is the way in.
"""
