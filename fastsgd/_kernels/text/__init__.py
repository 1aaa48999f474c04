"""The loops that turn texts into rows of term counts."""
