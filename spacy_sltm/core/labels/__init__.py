"""What people know about documents, and what is guessed for the rest."""
