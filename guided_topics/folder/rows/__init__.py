"""Tables that come back from people: whose rows they hold, what was edited, and erasure."""
