from numpy import ndarray

def center_rows(
    rows: object,
    order: ndarray,
    moved: ndarray,
    centers: ndarray,
    offsets_out: ndarray,
    columns_out: ndarray,
    values_out: ndarray,
) -> None: ...
