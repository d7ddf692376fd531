"""Minimising the weighted number of errors itself."""
