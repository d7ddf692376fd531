"""Arrays in, weights out: no HTTP, pydantic, SQL, logging or global state."""
