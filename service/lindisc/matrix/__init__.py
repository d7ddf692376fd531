"""Samples as numbers: dense and compressed blocks, passes over them, their moments and scaling."""
