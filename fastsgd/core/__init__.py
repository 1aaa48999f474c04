"""Checked rows and targets, losses, penalties and models: what every solver works on."""
