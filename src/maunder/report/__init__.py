"""The report: results as one self-contained HTML page."""

from maunder.report._blocks import Figure, Section, Table
from maunder.report._build import build
from maunder.report._page import render

__all__ = ["Figure", "Section", "Table", "build", "render"]
