"""From a request to a stored model."""
