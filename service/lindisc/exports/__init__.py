"""A model in forms that leave the service."""
