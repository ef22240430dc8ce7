"""Files as people save them: one reader for all that comes in, and one writer of tables."""
