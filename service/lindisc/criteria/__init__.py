"""One file per criterion, and the registry that lists them."""
