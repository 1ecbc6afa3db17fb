"""A fitted model of nodes or of a table's rows, on one HTML page."""

from tfhnn.report.page import write_report

__all__ = ["write_report"]
