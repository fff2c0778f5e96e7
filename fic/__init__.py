"""Found in Conversation: measure what a chat model loses over several turns, and train it away."""
