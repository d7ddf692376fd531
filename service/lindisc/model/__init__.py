"""A trained classifier: its scores, probabilities, decisions and metrics."""
