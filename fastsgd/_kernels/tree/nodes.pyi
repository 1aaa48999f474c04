from numpy import ndarray

def scale_rows(rows: object, start: int, stop: int, unit: ndarray) -> None: ...
def rows_beneath(offsets: ndarray, rows: ndarray, labels: ndarray, n_rows: int) -> ndarray: ...
def mark_members(
    offsets: ndarray,
    rows: ndarray,
    labels: ndarray,
    bounds: ndarray,
    chosen: ndarray,
    places: ndarray,
    members: ndarray,
) -> None: ...
