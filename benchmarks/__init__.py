"""Measurements of both models beside their peers. The docs hold the figures."""
