"""Fits over fixed shards of documents: in memory, from disk, or on a Dask cluster."""
