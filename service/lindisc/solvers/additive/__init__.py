"""Additive logistic models whose terms each learn their own penalty."""
