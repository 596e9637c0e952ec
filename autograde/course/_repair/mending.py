"""Repair a notebook, and say what was done."""

import copy
import re
from collections import defaultdict

from nbformat import NotebookNode, from_dict

from autograde.course._repair import code
from autograde.course._repair.master import Master
from autograde.course._repair.ordering import put_back, put_in_order
from autograde.course._repair.recognising import Piece, is_untouched, recognise, recognise_by_place
from autograde.notebooks import grade_id

_DELETED = "This answer cell was not in the notebook that was handed in."
_SURROGATE = re.compile("[\ud800-\udfff]")
_NAMES_SHOWN = 3

Repairs = defaultdict[str, list[str]]


def repair(notebook: NotebookNode, master: Master) -> tuple[NotebookNode, list[str]]:
    """A valid notebook with each of the master's cells once, and a phrase for each repair.

    Roles, points, tags and the kernel come from the master alone. ``notebook`` is not changed.
    """
    repairs: Repairs = defaultdict(list)
    pieces = recognise(notebook, master)
    recognise_by_place(pieces, master)
    _note_metadata(notebook, pieces, master, repairs)
    _join_halves(pieces, master, repairs)
    for name in master.cells:
        settle = _settle_answer if master.is_answer(name) else _settle_locked
        settle(pieces, name, master, repairs)
    if moved := put_in_order(pieces, master):
        repairs["put in order"] = moved
    _keep_additions(pieces, master, repairs)
    _name_one_copy(pieces, master)
    return _assemble(pieces, master), [_phrase(*entry) for entry in repairs.items()]


def _note_metadata(
    notebook: NotebookNode, pieces: list[Piece], master: Master, repairs: Repairs
) -> None:
    kernel, wanted = (item.metadata.get("kernelspec") for item in (notebook, master.released))
    if wanted and isinstance(kernel, dict) and kernel.get("name") != wanted.get("name"):
        repairs["another kernel"] = []
    for piece, cell in zip(pieces, notebook.cells, strict=True):
        role, tags = cell.metadata.get("nbgrader"), cell.metadata.get("tags")
        role = role if isinstance(role, dict) else {}
        given = master.cells[piece.name].metadata if piece.name else {}
        if isinstance(tags, list) and "skip-execution" in tags and tags != given.get("tags"):
            repairs["skip-execution ignored"] = []
        if _SURROGATE.search(piece.source):
            piece.source = _SURROGATE.sub("\ufffd", piece.source)
            repairs["broken characters replaced"] = []
        if not piece.name:
            if role.get("grade") or role.get("solution") or role.get("task"):
                repairs["unknown graded cell given no marks"] = []
        elif grade_id(cell) != piece.name:
            repairs["recognised without metadata"].append(piece.name)
        elif any(
            (role.get(key) or None) != (given["nbgrader"].get(key) or None)
            for key in ("grade", "solution", "points", "schema_version")
        ):
            repairs["metadata restored"].append(piece.name)


def _join_halves(pieces: list[Piece], master: Master, repairs: Repairs) -> None:
    for place in reversed(range(len(pieces) - 1)):
        first, second = pieces[place : place + 2]
        name = first.name or second.name
        if (
            name
            and master.is_answer(name)
            and second.name in (None, name)
            and first.kind == second.kind == "code"
            and second.source.lstrip("\n").startswith((" ", "\t", ")", "]", "}"))
            and code.are_halves(first.source, second.source)
        ):
            first.name, first.source = name, f"{first.source}\n{pieces.pop(place + 1).source}"
            repairs["split cell joined"].append(name)


def _settle_answer(pieces: list[Piece], name: str, master: Master, repairs: Repairs) -> None:
    kind = master.cells[name].cell_type
    copies = [piece for piece in pieces if piece.name == name]
    if not copies:
        # Not the released stub, which would replace a definition that the student made elsewhere.
        text = f"# {_DELETED}" if kind == "code" else _DELETED
        put_back(pieces, Piece(kind, text, name), master)
        repairs["deleted"].append(name)
        return
    if len(copies) > 1:
        repairs["copied"].append(name)
    worked = [piece for piece in copies if not is_untouched(piece, master)] or copies
    if not any(piece.kind == kind for piece in worked):
        worked[-1].kind = kind
        repairs["cell type restored"].append(name)
    for piece in copies:
        if piece.kind != kind:
            piece.name = None  # Making an old attempt a raw cell is a way to switch it off.


def _settle_locked(pieces: list[Piece], name: str, master: Master, repairs: Repairs) -> None:
    given = master.cells[name]
    copies = [piece for piece in pieces if piece.name == name]
    if not copies:
        put_back(pieces, Piece(given.cell_type, given.source, name), master)
        repairs["deleted"].append(name)
        return
    if len(copies) > 1:
        repairs["copied"].append(name)
    original = next((piece for piece in copies if is_untouched(piece, master)), copies[0])
    for piece in copies:
        if piece is original:
            continue
        if master.is_test(name) and is_untouched(piece, master):
            pieces.remove(piece)
        piece.name = None  # An edited copy, say of the broken code, may hold an answer.
    if original.kind != given.cell_type:
        repairs["cell type restored"].append(name)


def _keep_additions(pieces: list[Piece], master: Master, repairs: Repairs) -> None:
    """Restore locked cells. An import or a helper that was typed into one gets its own cell."""
    for piece in list(pieces):
        if not piece.name or master.is_answer(piece.name):
            continue
        given, is_test = master.cells[piece.name], master.is_test(piece.name)
        if not is_untouched(piece, master):
            repairs["edit undone"].append(piece.name)
            added = code.additions(piece.source, given.source, is_test=is_test)
            if added and piece.kind == "code":
                pieces.insert(pieces.index(piece) + (not is_test), Piece("code", added))
        piece.kind, piece.source = given.cell_type, given.source


def _name_one_copy(pieces: list[Piece], master: Master) -> None:
    """All copies of an answer stay. The last that was worked on bears the name and the mark."""
    for name in filter(master.is_answer, master.cells):
        copies = [piece for piece in pieces if piece.name == name]
        worked = [item for item in copies if item.source.strip() and not is_untouched(item, master)]
        for piece in copies:
            if piece is not (worked or copies)[-1]:
                piece.name = None


def _assemble(pieces: list[Piece], master: Master) -> NotebookNode:
    unnamed = {cell.source: cell for cell in master.released.cells if not grade_id(cell)}
    cells, taken = [], set()
    for number, piece in enumerate(pieces):
        given = master.cells[piece.name] if piece.name else unnamed.get(piece.source, {})
        identity = given.get("id")
        while not _is_cell_id(identity) or identity in taken:
            identity, number = f"cell-{number}", number + len(pieces)
        taken.add(identity)
        cell = {
            "id": identity,
            "cell_type": piece.kind if piece.kind in ("code", "markdown") else "raw",
            "metadata": copy.deepcopy(given.get("metadata", {})),
            "source": piece.source,
        }
        is_locked = piece.name and not master.is_answer(piece.name)
        if piece.kind == "code":
            cell |= {"execution_count": None, "outputs": []}
        elif pictures := _attachments(given if is_locked else piece.handed_in or {}):
            cell["attachments"] = pictures
        cells.append(cell)
    metadata = copy.deepcopy(master.released.metadata)
    return from_dict({"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells})


def _is_cell_id(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"[\w-]{1,64}", text, re.ASCII) is not None


def _attachments(cell: dict) -> dict[str, dict[str, str]]:
    """The pictures that were pasted into a Markdown cell."""
    found = cell.get("attachments")
    return {
        name: {kind: data for kind, data in bundle.items() if isinstance(data, str)}
        for name, bundle in (found.items() if isinstance(found, dict) else ())
        if isinstance(bundle, dict)
    }


def _phrase(repair: str, names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _NAMES_SHOWN:
        return f"{repair} ({len(names)} cells)"
    return f"{repair} ({', '.join(names)})" if names else repair
