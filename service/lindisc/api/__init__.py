"""Thin FastAPI routes, and the one place where errors become status codes."""
