"""Running what a model wrote in another process. The two runners are scripts, and import nothing of fic."""
