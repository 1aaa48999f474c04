"""The tuned numbers that shape a fit's result, each with its reason.

`python -m bench.constants` shows what halving and doubling each one does. Limits on input, and
sizes that change only speed or memory, stand beside the code that they govern.
"""

# The step rule "auto". These were measured together on text, one-hot and dense data, and results
# change little within a factor of 2. The twins in `reference` repeat them.

DAMPING = 0.35  # Divides every step, so that a row's first steps move its score by about one unit.
HISTORY_FLOOR = 0.5  # A column counts as having met this slope, which bounds its first step.
INTERCEPT_DAMPING = 0.5  # Every row informs the intercept, so it can afford longer steps.
TRUSTED_SCORES = 2  # A weight is cut back when a larger value would make it add more than this.
INHERITED_ROWS = 1000  # What weights that were set by hand are taken to be worth.
MOST_INHERITED = 16.0  # How many times shorter than a new weight's their first steps may be.
FACTOR_START = 0.3  # The random factors' size: large enough to leave the saddle at 0.
FACTOR_DAMPING = 1.4  # Factors multiply each other, so they need shorter steps than weights.
FACTOR_FLOOR = 0.3  # As HISTORY_FLOOR, for factors.
FACTOR_STRENGTH = 3  # The factors' penalty over alpha: they overfit sooner than weights.

# How "auto" follows a stream that changes. See _kernels/drift.pxd.

DRIFT_ROWS = 1000  # That its evidence lasts. More would be slow to notice, and fewer noisy.
DRIFT_BAR = 2.0  # The standard deviations that count as evidence.
FRESH_ROWS = 64  # Of a shuffled batch: too few to have taught the iterate much about it.
# The share of the past that a row forgets for each deviation beyond the bar. Faster would leave the
# mean too short to outlast a passing mood, which the blend follows anyway.
FORGETTING_RATE = 1e-4
PROBE_ROWS = 32  # In a row. Enough to show a column that is far from 0, or a wild first target.
# A classifier leaves an intercept of 0 beside an offset if that saves the probe so much mean loss.
# Less could be chance, and 0 is right for the scores of an earlier model.
MISPLACED_LOSS = 0.25
RAREST_NEW_CLASS = 100  # A new class starts as if one in at most so many rows had been of it.

# The named step rules.

# Every row moves the intercept, so under large steps it is the noisiest weight. Its step is at
# most this over the root of the step count, in the units of the target.
INTERCEPT_LIMIT = 3
# Replicas on their own clocks take steps too noisy for the hinge; on the common clock, too short.
REPLICA_SPEEDUP = 0.65

# Where training starts.

CONSTANT_SEARCH_ROWS = 20_000  # Enough for a starting point, where a search needs many passes.
ROBUST_SPREAD = 10  # A robust loss takes y's scale as at most this many median deviations.
CENTERING_ROWS = 128  # Any centre near the mean will do, so a small sample is enough.
# Centring costs a copy of each row on its way to the kernel, so it must remove at least this many
# times the curvature that the row's other values bring.
CENTERING_GAIN = 2
AUTO_BUCKETS = 1 << 22  # Monomials that n_buckets="auto" gives a weight each; its buckets beyond.

# When training stops, and when it is declared a failure.

# An objective can fall towards 0 for ever, so progress is measured against no less than this
# share of the constant model's.
OBJECTIVE_FLOOR = 0.01
POOR = 2.0  # Times the constant model's loss: worse than noise explains, so it gets a warning.
RUINED = 100.0  # Likewise, but an error, since steps that have run away do not come back.
LEAST_STOPPING_ROWS = 500  # With fewer, early_stopping="auto" would go by noise, and is off.
STEADY_BATCH = 100  # Fewer rows than this give a noisy loss, and get more slack.

# What `fit` runs under "auto". See `hardness` in solvers/dual/hardness.py.

GAP_OVER_TOL = 10  # A plateau of tol an epoch usually lies about this many times tol too high.
FAR = 3  # Times that gap: a fit that may have ended further off says so.
EASY = 3  # The hardness up to which dual steps need a few epochs at most.
HARDEST_TALL = 30.0  # Beyond it the columns' scales matter, and adaptive steps ignore those.
HARDEST_ON_PATH = 1000.0  # From the duals of a neighbouring alpha, they go much further.
HARDEST_WIDE = 1e4  # Rows of many columns are nearly orthogonal, which suits dual steps.
DUAL_EPOCHS = 30  # Dual steps give up when so many more would not close the gap.
LEAST_LONE_EPOCHS = 24  # But not before so many, if no other method will follow.
SETTLING_SHARE = 0.7  # The unsettled rows get passes of their own once they are this few.
L1_HARDNESS = 10.0  # What an L2 penalty that is added to a pure L1 penalty leaves at first,
HARDEST_L1 = 300  # and at most.
L2_HARM = 5  # It costs about this times the square of its share of the objective.
L2_PRESSURE = 2  # It may pull at a weight this many times as hard as the L1 penalty.
MOST_DUALS = 1 << 27  # Rows times outputs, where they are all held at once: 1 GiB.
FINISH_WORK = 5e8  # Weights that an exact finish may meet: under a second.
FINISH_PASSES = 40  # That it may make all the same: as much work as 15 shuffled epochs.
SMALL_PASSES = 400  # A problem is small if that work buys so many, and then needs no epochs first.
MOST_COPIED = 1 << 21  # Non-zeros that a finish may copy into columns: 24 MiB.
ABSENT_DISTANCE = 20  # How far the intercept of a class without rows lies below the others.

# The search for alpha. Its steps count from the alpha at which the penalty starts to matter little.

SEARCH_RATIO = 10**0.5  # Between neighbours. A score changes little within half of that.
SEARCH_START = 2  # The first step.
SEARCH_SPAN = 8  # The most steps to either side.
SEARCH_GAP = 0.1  # How far above its optimum a fit on the way may end.
CLEAR_LOSS = 0.03  # Of the spread of the scores so far: a loss that noise does not explain.
FLAT_GAIN = 0.03  # Likewise: a gain that is not worth ever harder fits.
PEAK_BEND = 0.25  # Of the gain before. With less, a parabola has its peak before the last alpha.
PEAK_GAIN = 0.02  # Of the loss. After a larger gain, tables often go on gaining all the same.
AMPLE_GAIN = 0.1  # A model that beats a constant by less gets a tighter tolerance.
SEARCH_HOLD_OUT = 0.2  # A tenth would leave the choice to noise.
LEAST_SEARCH_ROWS = 5000  # With fewer, even that would,
SEARCH_FOLDS = 5  # so all the rows are scored, in this many folds.

# The order of the rows, and replicas on threads or workers.

SHUFFLE_BLOCK_ROWS = 1024  # With sampling="block": few enough to stay in cache.
LEAST_ROWS_PER_REPLICA = 1000  # With fewer, the mean of replicas lags behind one learner.
MOST_MERGES = 8  # In an epoch. More bring the replicas no closer to one learner.
STEPS_PER_MERGED_WEIGHT = 20  # Keeps merging to a few percent of the time.
CHUNKS_PER_BLOCK = 256  # Enough places in a sorted file for a block to be a fair sample of it.
SAMPLED_TARGETS = 1 << 17  # Of a stream. They set where the intercept starts, and the units.
MOST_DEVIATIONS = 5.0  # Shards further apart than this exchange rows; chance seldom reaches it.
WORK_PER_ROUND = 20_000_000  # Weights that a round on a cluster must touch to repay its messages.
WORK_PER_SENT_NUMBER = 20  # Likewise, to repay its transfers.
WARM_EPOCHS = 4  # Of SGD before an exact solver on a cluster: they save more rounds than they cost.

# Which exact solver runs. See `hardness` in solvers/dual/hardness.py.

MOST_FACTORED = 1000  # Columns whose Hessian is factored between two looks at Ctrl-C.
SDCA_SMOOTH = 20.0  # The hardness beyond which Newton's method is quicker than dual ascent.
SDCA_KINKED = 2000.0  # The same for a loss with a kink, which Newton's method must smooth first.
SDCA_BUDGET = 60  # Iterations that a solver is worth if another can take over.
CD_BUDGET = 400  # Likewise. Its iterations are cheaper.
DUAL_BUDGET = 40  # Likewise, for a kernel model's dual solver.

# Dual ascent.

BIAS_SHARE = 0.01  # The squared value of the constant column, over that of a typical row.
BIAS_ROUNDS = 10  # A pass takes the intercept this many time constants towards its place, at least.
BIAS_STEP = 0.005  # In a block of lanes, it also goes this share of its way in one step.
PRECISE = 0.005  # A smaller tolerance takes so many passes that the next two pay.
LEAST_EASING = 2.5  # The anchor divides the hardness by at least this, down to 1.
RELAXATION = 1.3  # How far past the best step to go, under a loss with kinks.
FIRST_HARDNESS = 0.6  # A first pass solves the problem of the rows so far, unless it is harder.
REPLICA_HARDNESS = 1.0  # Threads multiply the hardness, which they may raise to this.
SAMPLE_STRIDE = 16  # Every so many rows foretell the gap, before a pass is spent on its proof.
STEPS_PER_SNAPSHOT = 8  # For each weight. Keeps averaging to a few percent of the time.
# The hardness that the anchor leaves, and its strength after a pass over that before, by the shape
# of X and whether the loss has kinks. Passes over the unsettled rows are short, and there are many.
# Wide X has directions so flat that a strong or lasting anchor would hold them back.
ANCHORS = {
    ("tall", False): (0.6, 0.99),
    ("tall", True): (0.6, 0.9995),
    ("wide", False): (3.0, 0.95),
    ("wide", True): (10.0, 0.99),
}
RUN_VALUES = 512  # Neighbours stay together in a shuffle up to this size, as they share pages.
LONGEST_RUN = 16  # In rows, since neighbours may be alike.
LEAST_RUNS = 4096  # In an epoch, or the shuffle would be too coarse.
SNAPSHOTS = 8  # The iterates that are averaged, over the second half of a pass.
SETTLED_LEEWAY = 1.5  # In typical violations: a row with more is unlikely to move again.
ROUND_EPOCHS = 3  # The most work on the unsettled rows between two looks at all the rows.
ROUND_PASSES = 50  # The same in passes, which cost the columns however few the rows.
ROUND_DROP = 0.01  # A round also ends when the violations have fallen to this share.
SHORT_PASS = 1 << 17  # Weights met, below which a call from Python costs as much as the pass.
MOST_SCATTER = 0.1  # Of the scores on the margin. With more, a hinge model is not rescaled.
RESTLESS = 2  # Times the typical move: a row whose duals moved more gets extra passes,
RESTED = 0.4  # until they move less than this,
EXTRA_PASSES = 100  # or it has had so many,
EXTRA_SHARE = 0.5  # or they have cost this share of the pass that follows.

# Dual ascent in blocks of outputs. It shares the above where it does the same.

# By whether the loss is logistic: as BIAS_SHARE, and how often in an epoch the centre moves up to
# the intercept. That loss's curvature is small, so its intercept follows slowly and can overshoot.
LANE_INTERCEPTS = {False: (0.01, 8), True: (0.1, 2)}
GAP_FORESIGHT = {False: 0.45, True: 0.1}  # Likewise, an epoch's gap over what its rows met.
BLOCK_EPOCHS = 120  # As DUAL_EPOCHS, unless a quicker method may follow. These epochs are cheap.
TIED_HARDNESS = 0.3  # What the anchor leaves, counting only the rows that are likely to move.
LEAST_MOVING = 0.05  # Their least share.
BROAD_TIED_HARDNESS = 20  # The least that it leaves, over the root of rows / columns.
L1_TIED_HARDNESS = 2.0  # The most under L1, which holds the weights of rare columns at 0 anyway.
WIDE_TIE = 5  # Its greatest strength, over that root: rare columns need as many epochs to follow.
RESTLESS_GAP = 2  # Times the mean: a row that adds more to the gap gets greedy passes,
RESTED_GAP = 0.3  # until it adds less than this,
GREEDY_PASSES = 100  # or it has had so many,
GREEDY_SHARE = 0.5  # or they have cost this share of an epoch.

# Coordinate descent, conjugate gradients and smoothing.

LEAST_WORKING = 500  # Columns in the working set: fewer would save less than a pass costs.
MOST_SWEEPS = 50  # Over one quadratic model, which goes stale as the weights move.
CAUTION = 0.25  # Shortens the first multinomial steps, which would overshoot. See exact/cd.py.
FETCH_SHARE = 0.7  # Columns whose gradient is this share of l1 may soon be needed. At most 1.
EXTRAPOLATED_SWEEPS = 5  # Sweeps between extrapolations: more make that system singular.
SWEEP_DROP = 0.05  # A model is solved when a sweep moves this much less than the first.
# The loss's share in the preconditioner. Sparse data leaves many eigenvalues at l2, a cluster that
# the full diagonal would scatter.
LOSS_SHARE = 0.01
NARROWING = 0.25  # Of the smoothing at each stage: the last optimum must still be a good start.

# Kernel models.

WORKING_ROWS = 511  # Their Gram matrix stays in cache.
ROUND_SHARE = 0.1  # Of its worst conflict, which a round leaves: the other rows will disturb it.
REDUNDANT = 1e-12  # A row is no landmark if those before it leave only this share of k(x, x).

# Label trees.

LEAF_LABELS = 96  # At most. Twice as many add a little precision, and half again the time.
CLUSTER_SETTLED = 0.02  # A halving ends when no larger share of its labels changes sides,
CLUSTER_ROUNDS = 20  # or after so many rounds.
COLUMN_MASS = 10.0  # The most that a column's squares may add up to, over the labels' vectors.
NODE_GAP = 0.02  # Of its objective, at which a node stops. Less adds time and no precision.
TIGHT_NODE = 30_000  # With fewer values, that gap shrinks in proportion, since epochs are cheap.
NODE_EPOCHS = 300  # Only a C far above 1 needs as many.
INNER_C = 0.5  # Of C, above the leaves: an overfitted choice there costs all the labels beneath.
NODE_BIAS = 0.1  # The square of the intercept's column. At 1 it would outweigh the whole row.

# A table's roles and features.

MOST_BINS = 32  # Of a number. Fewer miss its shape, and more only add noise.
FENCE = 5  # A number is wild this many times the middle 98% away from that range.
LEAST_DEVIATION = 0.02  # Of the range. A flag that is nearly always off would be huge when on.
MOST_OF = 0.8  # Where this share of a column is numbers or dates, the other cells are mistakes.
INTEGER_REPEATS = 10  # Rows for each distinct whole number: enough to learn a weight for each.
FEWEST_IDS = 20  # Fewer rows may all differ by chance.
MANY_CATEGORIES = 100  # From so many on, time brings new ones.

# A table's crosses. These were chosen on rows held out of the training parts of tables.

CROSS_ROWS = 30_000  # From which they are chosen. A pair that more would show matters little.
ROUGH_EPOCHS = 2  # Of the model whose residuals they are to explain.
CROSS_PRIOR = 5.0  # A cell's weight is drawn to 0 as by so many rows.
CROSS_RESOLUTIONS = (4, 12, 36)  # The bins of a number, in turn. One grid alone misses many pairs.
MOST_CROSSED_OUTPUTS = 8  # The commonest classes or labels, which speak for the others.
MOST_CROSSES = 20  # Each costs up to four values a row.
LEAST_CROSS_GAIN = 2e-4  # Of what there is to explain. Less is not worth those values.
KNOT_POWER = 0.18  # A number's knots grow as this power of the cross's gain over the noise,
FEWEST_KNOTS = 4  # from so many
MOST_KNOTS = 64  # to so many.
ROWS_PER_KNOT = 4  # At the least, where two numbers make a grid of knots.

# When new rows no longer fit a table's training rows.

LEAST_CHECKED_ROWS = 20
RANGE_MARGIN = 0.5  # A number is far this many times the middle 98% away from that range.
STRAY_SHARE = 0.02  # Of far or unknown values, which any column may have.
SURPRISE = 6.0  # Minus the logarithm of the chance at which more are no longer put down to luck.
