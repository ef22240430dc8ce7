"""Atomic writes, arrays on disk and checkpoints."""
