"""Sharders, and the check that shards lose nothing."""
