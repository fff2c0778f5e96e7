"""File readers, task families and the built-in tasks."""
