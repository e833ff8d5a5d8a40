"""Image files and their metadata. Their libraries are imported only where a file is touched."""
