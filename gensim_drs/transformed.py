"""Pickles of format 1 name this module."""

from .lda.topic_corpus import SparseForm, TopicCorpus  # noqa: F401
