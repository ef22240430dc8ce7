"""Active clustering: which comparison to ask for, and which texts a judgment moves."""
