"""The recipe: its schema, its files and its overrides."""
