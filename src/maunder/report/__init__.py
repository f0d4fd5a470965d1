"""The report: results as one self-contained HTML page."""

from maunder.report._blocks import Figure, Section, Table
from maunder.report._build import build
from maunder.report._kp_output import digest_kp_fit, save_kp_fit
from maunder.report._page import render
from maunder.report._parts import read

__all__ = ["Figure", "Section", "Table", "build", "digest_kp_fit", "read", "render", "save_kp_fit"]
