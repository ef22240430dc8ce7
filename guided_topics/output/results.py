"""Pickles of format 1 name this module."""

from guided_topics.report.results import Results, TopicSummary  # noqa: F401
