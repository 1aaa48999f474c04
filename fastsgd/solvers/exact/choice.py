"""Which solvers can fit a problem, and which of them "auto" tries."""

from fastsgd.core.losses import Loss
from fastsgd.core.regularizer import Regularizer
from fastsgd.core.rows import Rows
from fastsgd.core.sums import RowSums
from fastsgd.solvers.exact.objective import Objective
from fastsgd.solvers.exact.sdca import hardness

SOLVERS = ("normal", "newton", "sdca", "cd", "gd", "saga")
MOST_FACTORED = 1000  # Columns whose Hessian is factored between two looks at Ctrl-C.
SDCA_SMOOTH, SDCA_KINKED = 20.0, 2000.0  # The most `hardness` at which SDCA is tried.


def check_solver(solver: str, loss: Loss, regularizer: Regularizer) -> None:
    if loss.name == "perceptron":
        raise ValueError(
            "The optimum of loss='perceptron' is all zeros. Use SGDClassifier, or loss='hinge'."
        )
    if loss.traits.curvature is None and not regularizer.penalty.l2:
        raise ValueError(
            f"loss={loss.name!r} is not smooth, so it needs an L2 penalty: penalty='l2' or "
            "'elasticnet', with alpha above 0. Without one, use SGDClassifier or SGDRegressor."
        )
    if solver != "auto" and (lack := _lack(solver, loss, regularizer)):
        able = [name for name in SOLVERS if not _lack(name, loss, regularizer)]
        others = " or ".join(f"solver={name!r}" for name in [*able[:1], "auto"])
        raise ValueError(f"solver={solver!r} {lack}. Use {others}.")


def _lack(solver: str, loss: Loss, regularizer: Regularizer) -> str | None:
    curvature = loss.traits.curvature
    if (
        (solver == "normal" and loss.name != "squared_error")
        or (solver != "sdca" and curvature is None)
        or (solver == "saga" and curvature == float("inf"))
    ):
        return f"cannot fit loss={'log_loss' if loss.name == 'multinomial' else loss.name!r}"
    if solver != "gd" and regularizer.radius is not None:
        return "cannot keep to l1_radius"
    if solver in ("normal", "newton", "sdca") and regularizer.bounds is not None:
        return "cannot keep to bounds"
    if solver in ("normal", "newton") and regularizer.penalty.l1:
        return "cannot fit an L1 penalty"
    if solver == "sdca" and not regularizer.penalty.l2:
        return "needs an L2 penalty"
    return None


def is_narrow(rows: Rows, outputs: int, direct: bool) -> bool:
    """Whether forming and factoring the Hessian beats iterating. `direct`: whenever it can."""
    if outputs > 1 or rows.n_columns > MOST_FACTORED:
        return False
    if direct or rows.n_columns <= 64:
        return True
    dense = rows.n_stored == rows.n_rows * rows.n_columns
    forming = rows.n_stored * (rows.n_stored / rows.n_rows) / (32 if dense else 2)
    return forming + rows.n_columns**3 / 30 <= 40 * rows.n_stored + 1e6


def course(objective: Objective) -> list[str]:
    """The solvers that "auto" runs, each taking over if the one before it stalls."""
    data, regularizer = objective.sums, objective.regularizer
    in_memory = isinstance(data, RowSums)
    if regularizer.smooth:
        sure = ["normal" if data.loss.name == "squared_error" else "newton"]
    else:
        sure = ["cd", "gd"] if in_memory and regularizer.radius is None else ["gd"]
    if not isinstance(data, RowSums) or _lack("sdca", data.loss, regularizer):
        return sure
    if data.loss.traits.curvature is None:
        suits = hardness(objective) <= SDCA_KINKED and data.rows.n_rows > 100
    else:
        suits = regularizer.smooth and not objective.narrow and hardness(objective) <= SDCA_SMOOTH
    return ["sdca", *sure] if suits else sure
