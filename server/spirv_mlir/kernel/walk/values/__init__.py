"""What a register holds in each lane: known numbers, pointers, or terms that say how an unknown was made."""
