"""Findings as one HTML page with its figures and tables, and as charts and frames in Python."""

from gpufair.report.document import Report, diff, write_report

__all__ = ["Report", "diff", "write_report"]
