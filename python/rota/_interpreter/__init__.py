"""The program that a keeper runs to serve calls."""
