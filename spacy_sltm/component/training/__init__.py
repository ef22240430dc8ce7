"""What only a fit needs of the texts: their words without Docs, and the choice of features."""
