"""Changes to fitted topics, each of which leaves the other topics as they were."""
