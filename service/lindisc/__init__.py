"""Train and score linear discriminants over HTTP."""

__version__ = "0.1.0"
