"""Reads what commands are given: programs and pass logs."""
