"""A table in JSON: as providers and pandas write it, or with a record on each line."""

import json
import re
from typing import Any

import numpy as np

from maunder.data._grid import Grid
from maunder.data._tables.names import role_of
from maunder.errors import InputError

_MAX_KEYS = 200
_BEGINNING = re.compile(r'\s*[\[{]\s*([\[\]{}"]|$)')
_AROUND = re.compile(r"^(//|```).*", re.MULTILINE)
_SPACE = re.compile(r"\s*")
_ROW_NUMBER = re.compile(r"\d{1,7}")
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str)


def from_json(text: str) -> Grid | None:
    """The table, if the text is JSON."""
    if not _BEGINNING.match(text := _AROUND.sub("", text)):
        return None
    table, titles = _parsed(text), list[str]()
    if isinstance(table, dict):
        table, titles = _from_object(table)
    if not table or not isinstance(table[0], dict | list):
        raise InputError("the JSON holds no rows")
    if isinstance(table[0], dict):
        table = _under_names(table)
    for place, record in enumerate(table):
        if not isinstance(record, list) or len(record) != len(table[0]):
            raise InputError(f"record {place}: it lacks the fields that the others have")
    cells = np.array([["" if cell is None else str(cell) for cell in row] for row in table], object)
    remarks = tuple((0, title) for title in titles)
    return Grid(list(cells[0]), cells[1:], np.arange(1, len(table)), "record", remarks)


def _parsed(text: str) -> Any:
    """The one value in the text, or a list of them if several follow each other."""
    values, place = [], 0
    try:
        while (place := _SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            value, place = _DECODER.raw_decode(text, place)
            values.append(value)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}: the JSON is damaged or cut short ({error.msg})") from None
    except RecursionError:
        raise InputError("the JSON is nested too deeply to be a table") from None
    return values[0] if len(values) == 1 else values


def _from_object(table: dict[str, Any]) -> tuple[list[Any], list[str]]:
    """Its rows, and what its other keys say of them."""
    arrays = {key: item for key, item in table.items() if isinstance(item, list)}
    if table and all(isinstance(item, dict) for item in table.values()):  # pandas' default
        if all(re.match(r"-?\d", key) and not role_of(key) for key in table):  # orient="index"
            return _indexed(_under_names(list(table.values())), list(table)), []
        index = list(dict.fromkeys(key for column in _few(table).values() for key in column))
        rows = [[column.get(key) for column in table.values()] for key in index]
        return _indexed([list(table), *rows], index), []
    if arrays.keys() >= {"columns", "data"}:  # pandas' orient="split"
        return _indexed([table["columns"], *table["data"]], arrays.get("index", [])), []
    if table and not arrays and any(map(role_of, table)):  # JSON Lines with one line
        return [table], []
    if len({len(array) for array in arrays.values()}) != 1:
        raise InputError("the JSON object does not hold a table of equally long arrays")
    titles = [f"{key}: {item}" for key, item in table.items() if item and key not in arrays]
    if len(arrays) == 1:
        return next(iter(arrays.values())), [*titles, *arrays]
    return [list(arrays), *map(list, zip(*arrays.values(), strict=True))], titles


def _under_names(records: list[Any]) -> list[Any]:
    keys = list(_few({key: 0 for record in records if isinstance(record, dict) for key in record}))
    return [keys, *(isinstance(row, dict) and list(map(row.get, keys)) for row in records)]


def _few(keys: dict[str, Any]) -> dict[str, Any]:
    if len(keys) > _MAX_KEYS:
        raise InputError(f"the records have more than the limit of {_MAX_KEYS} different keys")
    return keys


def _indexed(table: list[Any], index: list[Any]) -> list[Any]:
    """With pandas' index as a column of dates, unless it only numbers the rows."""
    if all(_ROW_NUMBER.fullmatch(str(key)) for key in index):
        return table
    if len(index) != len(table) - 1 or not all(isinstance(row, list) for row in table):
        raise InputError("the JSON's index does not fit its rows")
    return [[key, *row] for key, row in zip(["date", *index], table, strict=True)]
