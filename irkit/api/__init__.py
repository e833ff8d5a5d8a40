"""``irkit.restore`` from its arguments to its result, the names of methods, and measurements."""
