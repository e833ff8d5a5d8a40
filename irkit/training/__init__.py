"""Learning from photos: a prior, the noise estimator, and the fast method's step weights."""
