"""Solvers that prove their minimum by a duality gap, and what they share."""
