"""From files to rows, and to a trained model: what the command and `fit_stream` call."""
