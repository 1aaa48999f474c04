from numpy import ndarray

def measure_pairs(
    codes: ndarray,
    sizes: ndarray,
    pairs: ndarray,
    slopes: ndarray,
    curvatures: ndarray,
    priors: ndarray,
) -> ndarray: ...
def take_out(
    codes: ndarray,
    sizes: ndarray,
    a: int,
    b: int,
    slopes: ndarray,
    curvatures: ndarray,
    priors: ndarray,
) -> None: ...
