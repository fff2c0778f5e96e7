"""Readers of task files and chat logs."""
