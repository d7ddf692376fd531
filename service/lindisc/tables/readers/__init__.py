"""Reads files into typed tables. The only package that imports pyarrow."""
