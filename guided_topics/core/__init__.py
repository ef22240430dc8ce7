"""The packed corpus, the sampler, threads and checks."""
