"""Solvers that take one sample at a time."""
