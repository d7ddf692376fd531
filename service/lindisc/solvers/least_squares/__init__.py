"""Solvers that work from the moments of the samples."""
