"""What each line of a kernel costs. These are counts in a model of the hardware, and not times."""
