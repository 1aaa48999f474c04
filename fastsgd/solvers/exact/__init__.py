"""Solvers that reach the optimum of a linear model, and the gap that proves it."""
