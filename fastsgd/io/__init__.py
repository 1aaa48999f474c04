"""svmlight text, the row cache, archives and atomic writes."""
