"""The model file, as docs/model-files.md specifies it.

Names in the file are fixed for good, and are spelt out here: none is taken from a class or an
attribute. A change that an older release would misread needs a new version number.
"""
