"""Finds accesses that meet with nothing to order them, and those that a barrier keeps apart."""
