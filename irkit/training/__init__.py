"""Training a small prior on your own photos: see :func:`irkit.training.run.train`."""
