"""The first topics, from which the rounds go on."""
