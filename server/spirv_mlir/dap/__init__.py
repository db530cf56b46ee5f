"""The Debug Adapter Protocol, as a thin shell over `execute/debugging/`."""
