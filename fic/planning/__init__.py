"""All that is checked and worked out of a recipe before any weights load."""
