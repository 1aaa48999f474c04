"""What the twins' arguments mean, for their docstrings."""

from fastsgd.docstrings import with_parameters

described = with_parameters(
    {
        "X": ("array of shape (rows, columns)", "Dense, and not checked."),
        "Y": ("array of shape (rows, outputs)", "The targets, with classes as -1 and 1."),
        "y": ("array", "The targets, with classes as -1 and 1."),
        "x": ("array of shape (columns,)", "One row."),
        "A": ("array of shape (rows, columns)", "Some rows."),
        "B": ("array of shape (other rows, columns)", "The rows to compare them with."),
        "K": ("array of shape (rows, rows)", "The kernel's values between the rows."),
        "across": ("array of shape (rows, landmarks)", "The kernel between rows and landmarks."),
        "alpha": ("float", "Sets the steps of the 'optimal' schedule."),
        "among": ("array of shape (landmarks, landmarks)", "The kernel among the landmarks."),
        "bias": ("float", "The squared value of a constant column that stands for the intercept."),
        "bounds": ("(low, high)", "Limits on each weight."),
        "coef0": ("float", "The constant in the 'poly' kernel."),
        "coefficients": ("array of shape (rows, outputs)", "The weight of each row's kernel."),
        "degree": ("int", "The polynomial's highest total degree."),
        "eta0": ("float", "The step size."),
        "factors": (
            "array or FactorSteps",
            "Outputs x columns x factors; for `auto_sgd`, the `FactorSteps` to train along.",
        ),
        "gamma": ("float", "The kernel's scale."),
        "half_life": ("float or None", "The rows after which a row counts half as much."),
        "interaction_only": ("bool", "Leave out the monomials in which a column occurs twice."),
        "intercept": ("float or array of shape (outputs,)", "Added to each score."),
        "intercept_step": ("float", "The intercept's step size."),
        "iterations": ("int", "How many to run."),
        "kernel": ("str", "'rbf', 'poly', 'linear' or 'exp_dot'."),
        "l1": ("float", "The strength of the L1 penalty."),
        "l2": ("float", "The strength of the L2 penalty."),
        "least_seen": ("float", "The least share of the rows that a first pass takes as seen."),
        "loss": ("str", "As in the estimators, or 'multinomial'."),
        "n_buckets": ("int or None", "How many buckets to hash the monomials into, if any."),
        "order": ("iterable of int", "The rows to visit."),
        "parameter": ("float", "The loss's epsilon, quantile or power."),
        "power_t": ("float", "The exponent of the 'invscaling' schedule."),
        "reach": ("array of shape (rows,)", "Each row's weight / (total weight * l2), which is C."),
        "sample_weight": ("array of shape (rows,)", "How much each row counts."),
        "schedule": ("str", "One of scikit-learn's values of `learning_rate`."),
        "score": ("array in the shape of y", "The model's scores."),
        "seed": ("int", "From which the starting factors are drawn."),
        "settings": (
            "keywords",
            "`loss`, `parameter`, `l1`, `l2`, `sample_weight`, `fit_intercept`, `intercept` (where "
            "it starts), `regression`, `average` (the step from which to average) and `streaming` "
            "(take statistics from the rows so far, as `partial_fit` does).",
        ),
        "shape": ("(outputs, columns, factors)", "That of the factors."),
        "start": ("float or array", "What rows outside the working set add to the scores."),
        "step": ("float", "The weights' step size."),
        "steps": ("int", "How many to take."),
        "weights": ("array of shape (columns, outputs)", "The linear weights."),
    }
)
