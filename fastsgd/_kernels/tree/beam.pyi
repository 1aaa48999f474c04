from numpy import ndarray

def search(
    rows: object,
    start: int,
    stop: int,
    tree: object,
    weights: object,
    intercept: ndarray,
    beam: int,
    k: int,
    floor: float,
) -> tuple[ndarray, ndarray, ndarray]: ...
def fill_directory(
    outputs: ndarray, starts: ndarray, stops: ndarray, first_children: ndarray, directory: ndarray
) -> None: ...
