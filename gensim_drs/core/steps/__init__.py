"""What the gradient steps on λ need: the triplets' loss, rows from other shards, and lists."""
