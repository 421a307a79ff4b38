"""Clusters, and how target samples resemble source classes, in static shapes."""
