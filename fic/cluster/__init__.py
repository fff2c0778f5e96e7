"""Where a run happens: queueing it on Slurm, and starting its servers and ranks."""
