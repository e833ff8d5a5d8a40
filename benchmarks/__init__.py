"""Measurements behind the figures in the docs. Each module writes a table to ``data/``."""
