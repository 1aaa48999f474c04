"""Stochastic dual coordinate ascent (SDCA), which default fits and the exact solvers share."""
