"""What a user should know about a result that is not the result: data left out, borrowed or odd."""

import json
from collections.abc import Iterable, Mapping
from typing import Any, Self


class Note(str):
    """A sentence for people, with its `kind` and its `facts` for programs.

    The kind and the names of the facts are stable, and the wording is not. Facts are held as JSON
    holds them: NumPy's numbers become Python's, and a date becomes its ISO text.

    Attributes:
        kind: What it is about, such as "borrowed".
        facts: Its numbers, dates and names.

    Examples:
        >>> note = Note("gaps", "3 days are missing.", days=3)
        >>> note, note.kind, note.facts["days"]
        ('3 days are missing.', 'gaps', 3)
    """

    kind: str
    facts: dict[str, Any]

    def __new__(cls, kind: str, text: str, /, **facts: object) -> Self:
        note = super().__new__(cls, text)
        note.kind, note.facts = kind, json.loads(json.dumps(facts, default=_plain))
        return note

    def __getnewargs__(self) -> tuple[str, str]:  # type: ignore[override]
        return self.kind, str(self)  # for copies, which pandas makes of `attrs` at every step


def to_json(notes: Iterable[Note]) -> list[dict[str, Any]]:
    """A record of each note, to go under "note_records" beside the sentences under "notes"."""
    return [{"kind": note.kind, "text": str(note), "facts": note.facts} for note in _typed(notes)]


def from_json(records: Iterable[Mapping[str, Any]]) -> list[Note]:
    return [Note(record["kind"], record["text"], **record["facts"]) for record in records]


def to_attrs(notes: Iterable[Note]) -> dict[str, str]:
    """A result's netCDF attributes: "notes" is a paragraph, and "note_records" is JSON text."""
    notes = list(notes)
    return {"notes": " ".join(notes), "note_records": json.dumps(to_json(notes))}


def from_attrs(attrs: Mapping[Any, Any]) -> list[Note]:
    """A result's notes. One that was saved without their records has its paragraph as one note."""
    if "note_records" in attrs:
        return from_json(json.loads(attrs["note_records"]))
    return _typed([attrs["notes"]] if attrs.get("notes") else [])


def with_records(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    """A result's `attrs` as JSON shows them, with its notes' records as a list in place of text."""
    return {**attrs, "note_records": to_json(from_attrs(attrs))}


def _typed(notes: Iterable[str]) -> list[Note]:
    """A user may add sentences of their own to a table's notes."""
    return [note if isinstance(note, Note) else Note("text", note) for note in notes]


def _plain(fact: Any) -> object:
    if hasattr(fact, "isoformat"):
        return fact.isoformat()
    return fact.tolist() if hasattr(fact, "tolist") else str(fact)
