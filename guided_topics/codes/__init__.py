"""Code frames: their names, texts scored against them, and counts of their codes."""
