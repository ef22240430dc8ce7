"""`SltmModel` and its fit, on arrays alone."""
