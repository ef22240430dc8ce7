"""The estimates behind a report: periods, adjusted effects and ratings."""
