"""A fitted classifier on one HTML page."""

from tfhnn.report.page import write_report

__all__ = ["write_report"]
