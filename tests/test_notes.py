import json
from datetime import date

import numpy as np
import pandas as pd
import xarray as xr

from maunder import notes, results
from maunder.notes import Note

GAPS = Note("gaps", "3 days are missing.", days=np.int64(3), first=date(2004, 7, 1), kind="Kp")
SCALE = Note("old_scale", "Tromsø's numbers are version 1.")


def whole(some):
    return [(str(note), note.kind, note.facts) for note in some]


def test_a_note_is_its_sentence_and_its_facts_are_plain():
    assert GAPS == "3 days are missing."
    assert (str([GAPS]), json.dumps(GAPS)) == ("['3 days are missing.']", '"3 days are missing."')
    assert (GAPS.kind, GAPS.facts) == ("gaps", {"days": 3, "first": "2004-07-01", "kind": "Kp"})


def test_notes_survive_pandas_copying_of_attrs():
    frame = pd.DataFrame({"kp": [1.0, 2.0]})
    frame.attrs["notes"] = [GAPS, SCALE]
    assert whole(frame.iloc[:1].copy()["kp"].attrs["notes"]) == whole([GAPS, SCALE])


def test_notes_come_back_from_json_and_a_users_own_sentence_joins_them():
    text = json.dumps(notes.to_json([GAPS, "Mine."]))
    assert whole(notes.from_json(json.loads(text))) == [*whole([GAPS]), ("Mine.", "text", {})]


def test_notes_come_back_from_a_saved_result(tmp_path):
    for some in ([], [GAPS], [GAPS, SCALE]):
        results.save(xr.DataTree(xr.Dataset(attrs=notes.to_attrs(some))), tmp_path / "result.nc")
        attrs = results.load(tmp_path / "result.nc").attrs
        assert attrs["notes"] == " ".join(some)
        assert whole(notes.from_attrs(attrs)) == whole(some)


def test_a_result_without_records_gives_its_paragraph():
    assert whole(notes.from_attrs({"notes": "One. Two."})) == [("One. Two.", "text", {})]
    assert notes.from_attrs({"notes": ""}) == notes.from_attrs({}) == []
