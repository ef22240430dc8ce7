"""The shell of the pages that `serve` shows. Only that command imports it, and so Flask."""
