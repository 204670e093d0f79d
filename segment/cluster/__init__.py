"""Clustering algorithms: from a sample to a partition and a rule for each K, and from a rule to labels."""

from segment.cluster.assign import Assigner, assign
from segment.cluster.partition import Partition
from segment.cluster.sweep import partitions

__all__ = ["Assigner", "Partition", "assign", "partitions"]
