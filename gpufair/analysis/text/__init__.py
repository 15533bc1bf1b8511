"""Findings in words: the answer, the tables, and both as lines for a terminal."""
