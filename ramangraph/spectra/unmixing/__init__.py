"""Amounts of known components in spectra, each with a pass or a fail."""
