"""Stored and linked tables, and the sample sets of requests."""
