"""The bytes of buffers and variables, and pointers into them."""
