"""Rebuild the coasts and borders in src/maunder/plots from Natural Earth's 1:110m countries.

npm pack world-atlas@2.0.2 && tar xzf world-atlas-2.0.2.tgz
python scripts/make_outlines.py package/countries-110m.json
"""

import json
import sys
from pathlib import Path

import numpy as np

TARGET = Path(__file__).resolve().parents[1] / "src/maunder/plots/outlines.npz"

if __name__ == "__main__":
    topology = json.loads(Path(sys.argv[1]).read_text())
    scale, shift = topology["transform"]["scale"], topology["transform"]["translate"]
    lines = [np.cumsum(arc, axis=0) * scale + shift for arc in topology["arcs"]]
    pen_up = np.full((1, 2), np.nan)
    points = np.concatenate([part for line in lines for part in (line, pen_up)]).astype(np.float16)
    np.savez_compressed(TARGET, longitude=points[:, 0], latitude=points[:, 1])
