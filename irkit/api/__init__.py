"""The parts of :func:`irkit.restore` that deal with real photos."""
