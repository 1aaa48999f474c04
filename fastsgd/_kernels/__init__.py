"""Compiled loops. They run without the GIL and never print, stop training or own memory."""
