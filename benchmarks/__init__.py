"""Measurements of both models beside their peers. See docs/benchmarks.md."""
