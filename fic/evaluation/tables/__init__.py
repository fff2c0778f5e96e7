"""Paper-style tables over run folders, from the definitions in eval/tables/."""
