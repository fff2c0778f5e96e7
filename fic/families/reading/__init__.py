"""What the graders share: finding numbers, answers, code and calls in a reply."""
