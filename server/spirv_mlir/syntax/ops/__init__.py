"""Builds an op's form, with one module for each way to spell an op."""
