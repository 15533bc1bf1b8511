"""Choosing one partition of one graph, for someone who wants communities and not a study of methods."""

from gpufair.choosing.choice import Choice, choose

__all__ = ["Choice", "choose"]
