"""From a person's own photo, and a few words on what happened to it, to the restored photo."""
