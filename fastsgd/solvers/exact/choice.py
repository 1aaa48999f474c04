"""Which solvers can fit a problem, and which of them "auto" tries."""

from dataclasses import replace

from fastsgd.constants import MOST_FACTORED, SDCA_KINKED, SDCA_SMOOTH
from fastsgd.core.loss import Loss
from fastsgd.core.problem import Problem
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import Rows
from fastsgd.core.sums import RowSums
from fastsgd.solvers.dual.hardness import hardness
from fastsgd.solvers.exact.objective import ExactSettings, Objective
from fastsgd.solvers.names import SOLVERS
from fastsgd.solvers.source import SummedSource


def check_solver(settings: ExactSettings, problem: Problem) -> None:
    solver, loss = settings.solver, problem.loss
    penalty = replace(problem.penalty, bounds=settings.bounds, radius=settings.radius)
    if loss.least_at_zero:
        raise ValueError(
            f"The optimum of loss={loss.name!r} is all zeros. Use SGDClassifier, or loss='hinge'."
        )
    if not loss.smooth and not penalty.l2:
        raise ValueError(
            f"loss={loss.name!r} is not smooth, so it needs an L2 penalty: penalty='l2' or "
            "'elasticnet', with alpha above 0. Without one, use SGDClassifier or SGDRegressor."
        )
    if solver != "auto" and (lack := _lack(solver, loss, penalty)):
        able = [name for name in SOLVERS if not _lack(name, loss, penalty)]
        others = " or ".join(f"solver={name!r}" for name in [*able[:1], "auto"])
        raise ValueError(f"solver={solver!r} {lack}. Use {others}.")


def _lack(solver: str, loss: Loss, penalty: Penalty) -> str | None:
    if (
        (solver == "normal" and not loss.quadratic)
        or (solver != "sdca" and not loss.smooth)
        or (solver == "saga" and loss.power)
    ):
        return f"cannot fit loss={'log_loss' if loss.joint else loss.name!r}"
    if solver != "gd" and penalty.radius is not None:
        return "cannot keep to l1_radius"
    if solver in ("normal", "newton", "sdca") and penalty.bounds is not None:
        return "cannot keep to bounds"
    if solver in ("normal", "newton") and penalty.l1:
        return "cannot fit an L1 penalty"
    if solver == "sdca" and not penalty.l2:
        return "needs an L2 penalty"
    return None


def is_narrow(rows: Rows | SummedSource, outputs: int, direct: bool) -> bool:
    """Whether forming and factoring the Hessian beats iterating. `direct`: whenever it can."""
    if outputs > 1 or rows.n_columns > MOST_FACTORED:
        return False
    if direct or rows.n_columns <= 64:
        return True
    dense = rows.n_stored == rows.n_rows * rows.n_columns
    forming = rows.n_stored * (rows.n_stored / rows.n_rows) / (32 if dense else 2)
    return forming + rows.n_columns**3 / 30 <= 40 * rows.n_stored + 1e6


def solver_sequence(objective: Objective, settings: ExactSettings) -> list[str]:
    """The solvers to run, each taking over if the one before it stalls."""
    if settings.solver != "auto":
        return [settings.solver]
    data, penalty, barred = objective.sums, objective.penalty, settings.barred
    in_memory = isinstance(data, RowSums)
    if penalty.smooth:
        sure = ["normal" if data.loss.quadratic else "newton"]
    else:
        sure = (
            ["cd", "gd"] if in_memory and penalty.radius is None and "cd" not in barred else ["gd"]
        )
    if not isinstance(data, RowSums) or "sdca" in barred or _lack("sdca", data.loss, penalty):
        return sure
    if not data.loss.smooth:
        suits = hardness(objective) <= SDCA_KINKED and data.rows.n_rows > 100
    else:
        # There a product with the Hessian costs as much as an epoch, and Newton needs hundreds.
        # Blocks of outputs gain so much on it that they need not be quite as wide.
        least = max(data.rows.n_rows / (1 if data.loss.joint else 4), MOST_FACTORED)
        wide = data.targets.outputs > 1 and data.rows.n_columns > least
        hardest = SDCA_KINKED if wide else SDCA_SMOOTH
        suits = penalty.smooth and not objective.narrow and hardness(objective) <= hardest
    return ["sdca", *sure] if suits else sure
