"""A language model names the topics, or answers the questions."""
