"""Dual coordinate descent, for wide compressed rows."""
