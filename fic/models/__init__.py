"""Chat rendering, the local engine and the HTTP client: the only code that generates text."""
