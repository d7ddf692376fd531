"""From columns to features: one file per encoding, and their registry."""
