"""The scikit-learn face: parameters, labels and fitted attributes."""
