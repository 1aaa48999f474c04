"""The tuned numbers of crosses, chosen on rows held out of the training parts of tables."""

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
