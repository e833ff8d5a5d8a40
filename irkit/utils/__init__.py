"""Checks of arguments, devices, random numbers, progress bars, tiles and filters."""
