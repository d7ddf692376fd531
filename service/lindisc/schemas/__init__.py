"""The pydantic types on the wire."""
