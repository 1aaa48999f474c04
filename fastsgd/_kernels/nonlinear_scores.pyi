from numpy import ndarray

def score_polynomial(
    rows: object, weights: ndarray, space: object, subset: ndarray, out: ndarray
) -> None: ...
def expand(
    rows: object, space: object, offsets_out: ndarray, columns_out: ndarray, values_out: ndarray
) -> None: ...
def score_factorized(
    rows: object, weights: ndarray, space: object, subset: ndarray, out: ndarray
) -> None: ...
