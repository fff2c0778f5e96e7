"""Records, settings and protocols. No torch and no I/O."""
