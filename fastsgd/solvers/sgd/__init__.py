"""Stochastic gradient descent: the epoch loop, and one file for each kind of step."""
