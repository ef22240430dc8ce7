"""The folder that a `fit` command writes, and the tables that `fit` and `apply` write."""
