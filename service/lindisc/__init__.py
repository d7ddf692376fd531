"""Train and score linear discriminants over HTTP."""

__version__ = "0.2.0"
