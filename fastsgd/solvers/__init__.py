"""The solvers, and the source from which they get their rows."""
