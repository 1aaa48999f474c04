"""What a parameter may name. They stand apart so that reading a model file imports no solver."""

KERNELS = ("rbf", "poly", "linear", "exp_dot")
SOLVERS = ("normal", "newton", "sdca", "cd", "gd", "saga")
SAMPLINGS = ("permutation", "block", "uniform")
STEP_RULES = (
    "auto",
    "adagrad",
    "ftrl",
    "constant",
    "optimal",
    "invscaling",
    "pa1",
    "pa2",
    "adaptive",
)
