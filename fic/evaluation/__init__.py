"""The gap, its statistics and its tables."""
