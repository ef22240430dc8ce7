"""A language model in the person's place: it names topics, answers questions and labels texts."""
