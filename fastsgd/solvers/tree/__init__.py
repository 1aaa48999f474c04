"""Trains label trees: clusters the labels, and then fits each node to the rows beneath it."""
