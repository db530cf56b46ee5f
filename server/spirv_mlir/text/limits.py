"""Bounds on input, far above real use. docs/reference/limits.md states them for users."""

MAX_FILE_CHARACTERS = 256 * 2**20
# The text of one op that the grammar has to read; a dense payload or a dialect attribute is one token.
MAX_STATEMENT_TOKENS = 200_000
MAX_BRACKET_DEPTH = 48
MAX_REGION_DEPTH = 128
# Types and attributes inside one, once aliases are expanded.
MAX_EXPANDED_PARTS = 1_000_000
# Elements of one constant that is written out in a binary.
MAX_CONSTANT_ELEMENTS = 2**24
MAX_ERRORS_PER_CODE = 500
MAX_OTHERS_PER_CODE = 100
MAX_PER_CAUSE = 10
