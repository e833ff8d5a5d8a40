"""Files: images with their metadata, and irkit's own formats."""
