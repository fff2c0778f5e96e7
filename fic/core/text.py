"""Text from models and data files, made safe for a terminal."""


def printable(text: str) -> str:
    """On one line, with control characters spelt out, so that none moves the cursor or reorders the text."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in " ".join(text.split()))
