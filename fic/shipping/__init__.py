"""From a run to a model that others can use: its export, its card and its upload."""
