"""Applying a stored model to samples."""
