"""From a recipe's sources to items, each of which gives episodes."""
