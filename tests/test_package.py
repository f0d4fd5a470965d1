import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("package", ["pomp", "results", "bayes", "data", "kp", "cycle", "report"])
def test_the_reference_names_everything_public(package):
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs" / "reference.md").read_text()))
    assert set(importlib.import_module(f"maunder.{package}").__all__) <= listed


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))], ids=lambda page: page.name
)
def test_links_between_pages_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", line).replace(" ", "-") for line in headings]


def test_help_does_not_load_jax():
    code = """
import sys
from maunder.cli import main
for command in ([], ["kp"], ["cycle"], ["data"], ["report"], ["kp", "fit"], ["cycle", "fit"]):
    assert main([*command, "--help"]) == 0
assert "jax" not in sys.modules
"""
    shown = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    assert "Give the chance of aurora" in shown.stdout


def test_an_unknown_command_is_one_line(maunder_error):
    assert "forcast" in maunder_error("kp", "forcast")
