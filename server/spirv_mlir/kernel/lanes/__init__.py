"""What each value holds in each lane of a subgroup."""
