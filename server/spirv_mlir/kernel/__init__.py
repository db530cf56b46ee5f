"""What a kernel is and what it may not do, for `lint` and `run` alike. Nothing here loads NumPy."""
