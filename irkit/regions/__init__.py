"""Large images, in pieces: overlapping tiles, and boxes around holes."""
