"""The epoch loop, and one file for each algorithm."""
