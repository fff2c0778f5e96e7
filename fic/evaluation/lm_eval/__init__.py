"""Single-turn benchmarks through lm-eval."""
