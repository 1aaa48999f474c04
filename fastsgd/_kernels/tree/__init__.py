"""Label trees: clustering, the rows of a node, and beam search."""
