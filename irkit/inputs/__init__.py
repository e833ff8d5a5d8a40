"""Checking ``y`` and ``A``, and estimating a measurement's noise, compression and blur."""
