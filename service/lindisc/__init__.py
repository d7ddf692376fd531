"""Train and score linear discriminants over HTTP."""
