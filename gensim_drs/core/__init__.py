"""The fit and inference, on arrays alone."""
