"""The tasks that fic ships or downloads."""
