"""Fuzzy dynamic clustering (Pal and Mitra): seeds at the peaks of a density grid, then updating and merging."""

from segment.cluster.fuzzy.fuzzy import Fuzzy, Hierarchy, fuzzy_dynamic

__all__ = ["Fuzzy", "Hierarchy", "fuzzy_dynamic"]
