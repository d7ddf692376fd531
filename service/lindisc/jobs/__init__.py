"""Runs heavy work in processes of its own, away from those that score."""
