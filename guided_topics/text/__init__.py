"""From texts to counts of words, in a way that is saved with the model."""
