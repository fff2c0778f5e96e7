"""The run folder: atomic files, provenance and results rows."""
