"""Builds attributes from the grammar's matches."""
