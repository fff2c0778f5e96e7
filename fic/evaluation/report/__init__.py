"""The report: one page over runs, made from what their folders hold and nothing else."""
