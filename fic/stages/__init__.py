"""The verbs, and the stages of a run: they join the parts that may not import one another."""
