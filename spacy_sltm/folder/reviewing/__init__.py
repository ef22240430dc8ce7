"""What a folder asks of a person, and how it reads the answers."""
