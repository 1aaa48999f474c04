"""Solvers for kernel models: exact in the dual, or linear on the features of landmarks."""
