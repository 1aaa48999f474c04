"""What `fit` does under learning_rate="auto", for a linear model and rows in memory."""
