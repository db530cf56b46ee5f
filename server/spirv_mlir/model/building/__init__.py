"""Builds the tree of ops from statements."""
