"""The settings of the spectral start, by stage. They are the same for every corpus.

An ablation changes one of them: ``DrsLdaModel(corpus, init=StartSettings(smoothing_steps=0))``.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class StartSettings:
    # 1. Weights
    idf_power: float = 0.5
    topicality_power: float = 0.5

    # 2. Points
    word_dimensions: int = 64
    """From words alone, the points have at least this many."""
    keyword_dimensions: int = 24
    """Beside an encoder, at least this many. More would bring in everyday words."""
    encoder_dimensions: int = 112
    word_share: float = 0.17
    """How much the words count beside a trusted encoder."""

    # 3. Graph
    neighbours: int = 12
    smoothing_steps: int = 16
    few_documents: int = 5000
    """Among fewer than this, the links are balanced for smoothing."""

    # 4. Clusters
    fine_clusters: int = 250
    """The most clusters that k-means finds beyond those that are wanted."""
    surplus: float = 1
    """Merging leaves this many more clusters for each that is wanted, and those then dissolve."""
    few_clusters: float = 18
    """Fewer clusters than this cannot show that sizes are even, so they count as uneven."""
    most_margin_power: float = 4
    """The higher this is, the more a small and distinct cluster outlasts half of a large one."""
    consensus: int = 1
    """How many clusterings to combine."""

    # 5. Naive Bayes EM
    em_rounds: int = 3
    neighbour_evidence: float = 2
    """The log odds that a cluster gets from a document whose neighbours are all in it."""
    encoder_evidence: float = 8
    """The log odds for each unit of cosine to a cluster's centre, with a trusted encoder."""

    # Triplets
    metric_stretch: float = 3
    closer_link_weight: float = 3
    """A sparse closer pair weighs this many times all of a document's links in the graph."""
    must_link_weight: float = 0.35
    """One nat of the closer pairs' evidence is worth this much cosine in a merge."""
    example_share: float = 0.1
    """Groups that hold less than this share of the documents are examples of their classes."""


DEFAULT_START = StartSettings()
