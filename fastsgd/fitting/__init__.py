"""The one driver of every fit: from a job and a data set to a `Fitted`."""
