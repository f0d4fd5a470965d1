"""Run the tutorials, and renew their figures and the output that they show.

    python scripts/redraw_tutorials.py [PAGE ...]

A `text` block straight after a block of Python is that block's output.
"""

import io
import re
import sys
import tempfile
from contextlib import chdir, redirect_stdout
from pathlib import Path

from PIL import Image

from maunder import pomp

DOCS = Path(__file__).resolve().parents[1] / "docs"
BLOCK = re.compile(r"(?ms)^(```python\n(.*?)^```\n)(\n```text\n.*?^```\n)?")


def redraw(page: Path) -> None:
    names: dict[str, object] = {}

    def run(block: re.Match[str]) -> str:
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(block[2], page, "exec"), names)
        shown = re.sub(r"(?m) +$", "", printed.getvalue())
        return block[1] + (f"\n```text\n{shown}```\n" if shown else "")

    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        page.write_text(BLOCK.sub(run, page.read_text(encoding="utf-8")), encoding="utf-8")
        for figure in Path().glob("*.png"):
            # A palette makes a chart a third of the size.
            small = Image.open(figure).convert("RGB").quantize(dither=Image.Dither.NONE)
            small.save(DOCS / "figures" / figure.name, optimize=True)


if __name__ == "__main__":
    pomp.use_all_cores()  # as some pages do, which would be too late after another
    for page in sys.argv[1:] or sorted(DOCS.glob("tutorials/*.md")):
        redraw(Path(page).resolve())
