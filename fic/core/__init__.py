"""Records, protocols, errors, and the loader of a user's code. No torch."""
