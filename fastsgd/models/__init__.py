"""The prediction functions, and a model: one of them with its weights."""
