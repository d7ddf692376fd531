"""From files and records to typed columns, and from those to encoded blocks."""
