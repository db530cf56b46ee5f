"""Cuts text into statements, and finds those that can share one parse."""
