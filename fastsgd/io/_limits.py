"""The stated limits of svmlight text."""

MAX_LINE_BYTES = 2**26
# A model keeps a weight per column, so an undeclared width must not rest on one stray number.
MAX_UNDECLARED_COLUMN = 2**26
# Columns are 32-bit integers.
MAX_FEATURES = 2**31 - 1
