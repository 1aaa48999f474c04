"""Dual ascent for one-vs-rest and multilabel models, a block of outputs at a time."""
