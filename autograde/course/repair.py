"""Make a handed-in notebook fit to be graded, without changing what its answers do."""

import copy
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

from nbformat import NotebookNode, from_dict

from autograde.course.code_analysis import additions, are_halves, bare_code, defined, used
from autograde.course.masters import Master
from autograde.notebooks import grade_id, is_as_given, role

_DELETED = "This answer cell was not in the notebook that was handed in."
_SURROGATE = re.compile("[\ud800-\udfff]")
_NAMES_SHOWN = 3

#: For each kind of repair, the names of the cells that needed it.
Repairs = defaultdict[str, list[str]]


@dataclass(eq=False)
class Piece:
    """A cell under repair. ``name`` is its grade id, or ``None`` for a student's own cell."""

    kind: str
    source: str
    name: str | None = None
    handed_in: NotebookNode | None = None


def repair(notebook: NotebookNode, master: Master) -> tuple[NotebookNode, list[str]]:
    """A valid notebook with each of the master's cells once, and a phrase for each repair.

    Roles, points, tags and the kernel come from the master alone. ``notebook`` is not changed.
    """
    repaired, repairs = repair_by_kind(notebook, master)
    return repaired, [_phrase(*entry) for entry in repairs.items()]


def repair_by_kind(notebook: NotebookNode, master: Master) -> tuple[NotebookNode, Repairs]:
    """The same, with the cells that needed each kind of repair."""
    given = master.release_of(notebook)
    pieces, repairs = _repair(notebook, given)
    if given is not master:
        # What the instructor has changed since that release is no repair of the student's work.
        _drop_withdrawn(pieces, given, master)
        pieces, _ = _repair(_assemble(pieces, given), master)
        _add_unnamed_code(pieces, given, master)
    return _assemble(pieces, master), repairs


def _repair(notebook: NotebookNode, master: Master) -> tuple[list[Piece], Repairs]:
    repairs: Repairs = defaultdict(list)
    pieces = _recognise(notebook, master)
    if any(_is_of_another_edition(piece, master) for piece in pieces):
        _change_edition(pieces, master)
    _recognise_by_place(pieces, master)
    _note_metadata(notebook, pieces, master, repairs)
    _join_halves(pieces, master, repairs)
    for name in master.cells:
        _choose_copies(pieces, name, master, repairs)
    if moved := _put_in_order(pieces, master):
        repairs["put in order"] = moved
    _keep_additions(pieces, master, repairs)
    _name_one_copy(pieces, master)
    return pieces, repairs


def _phrase(repair: str, names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    if len(names) > _NAMES_SHOWN:
        return f"{repair} ({len(names)} cells)"
    return f"{repair} ({', '.join(names)})" if names else repair


# 1. Find out which cell is which.


class Likeness(NamedTuple):
    """The share of the master's graded cells that a notebook has, and whether any was worked on.

    The share is 0 for another notebook.
    """

    share: float
    answered: bool


def likeness(notebook: NotebookNode, master: Master, *, has_its_name: bool = False) -> Likeness:
    """How far ``notebook`` is a submission of ``master``. Under another name, it must show more."""
    pieces = _recognise(notebook, master)
    answers = [piece for piece in pieces if piece.name and master.is_answer(piece.name)]
    graded = {name for name in master.cells if master.is_answer(name) or master.is_test(name)}
    if has_its_name and not graded:
        return Likeness(1, False)
    wanted = graded or set(master.cells)
    share = len(wanted & {piece.name for piece in pieces}) / max(len(wanted), 1)
    # A lesson may define a function that an exercise asks for.
    is_known = has_its_name or share >= 0.5 or not wanted.isdisjoint(map(grade_id, notebook.cells))
    return Likeness(share * is_known, not all(_is_untouched(piece, master) for piece in answers))


def _recognise(notebook: NotebookNode, master: Master) -> list[Piece]:
    """Name cells by their metadata, or else by their id, their text or what they define."""
    pieces = [
        Piece(cell.cell_type, cell.source, name if name in master.cells else None, cell)
        for cell, name in zip(notebook.cells, map(grade_id, notebook.cells), strict=True)
    ]
    for name, cell in master.cells.items():
        if not any(piece.name == name for piece in pieces):
            for piece in pieces:
                if not piece.name and cell.get("id") and cell.id in _ids(piece.handed_in):
                    piece.name = name
    for name in master.cells:
        if not master.is_answer(name) and not any(piece.name == name for piece in pieces):
            text = master.shown(name).strip()
            same = (item for item in pieces if not item.name and item.source.strip() == text)
            if text and (found := next(same, None)):
                found.name = name
    for name in master.cells:
        if master.is_answer(name) and master.is_code(name):
            _recognise_by_definition(pieces, name, master)
    return pieces


def _recognise_by_place(pieces: list[Piece], master: Master) -> None:
    """Take for a lacking answer the student's first cell in the place where it belongs."""
    names = list(master.cells)
    for before, name in zip([None, *names], names, strict=False):
        if not master.is_answer(name) or any(piece.name == name for piece in pieces):
            continue
        starts = [
            place + 1 for place, piece in enumerate(pieces) if before and piece.name == before
        ]
        for piece in pieces[max(starts, default=len(pieces) if before else 0) :]:
            if piece.name:
                break
            if piece.kind == master.cells[name].cell_type and not _is_given(piece, master):
                piece.name = name
                break


def _is_untouched(piece: Piece, master: Master) -> bool:
    """Whether a named cell is as it was released, now or in an earlier release."""
    assert piece.name
    if piece.source.strip() in (
        master.shown(piece.name).strip(),
        master.cells[piece.name].source.strip(),
    ):
        return True
    cell = piece.handed_in
    return cell is not None and piece.source == cell.source and is_as_given(cell)


def _is_given(piece: Piece, master: Master) -> bool:
    """Whether a cell with no name was handed out: in another edition, its comments differ."""
    return piece.source in master.unnamed or any(
        cell.get("id") in _ids(piece.handed_in)
        and bare_code(cell.source) == bare_code(piece.source)
        for cell in master.released.cells
        if piece.handed_in and cell.cell_type == "code" and "id" in cell and not grade_id(cell)
    )


def _is_of_another_edition(piece: Piece, master: Master) -> bool:
    """Whether a cell was handed out in another language, or worded by another Loaderlab."""
    cell = piece.handed_in
    if not piece.name or cell is None or not is_as_given(cell):
        return False
    return piece.source.strip() != master.shown(piece.name).strip()


def _change_edition(pieces: list[Piece], master: Master) -> None:
    """What differs between two editions is not the student's doing, and must cost them nothing."""
    given = [item for item in pieces if item.handed_in and is_as_given(item.handed_in)]
    needed = set().union(*(used(item.source) for item in pieces if item not in given))
    for piece in given:
        if not piece.name:
            if piece.kind != "code":  # Text that only the other edition has.
                pieces.remove(piece)
        elif piece.kind == "code" and not (
            master.is_answer(piece.name) or master.is_test(piece.name)
        ):
            ours = master.cells[piece.name].source
            # The answers may use an import that only their own edition has.
            if needed & (defined(piece.source) - defined(ours)):
                added = Piece("code", additions(piece.source, ours, is_test=True))
                pieces.insert(pieces.index(piece) + 1, added)
    for name in master.cells:
        is_work = master.is_answer(name) or master.is_test(name)
        if not is_work and not any(piece.name == name for piece in pieces):
            _put_back(pieces, _stand_in(name, master), master)


def _recognise_by_definition(pieces: list[Piece], name: str, master: Master) -> None:
    """Where the answer cell holds no work, the work may be in a cell of the student's own."""
    copies = [piece for piece in pieces if piece.name == name and piece.kind == "code"]
    if any(piece.source.strip() and not _is_untouched(piece, master) for piece in copies):
        return
    wanted = defined(master.cells[name].source)
    own = [piece for piece in pieces if not piece.name and piece.kind == "code"]
    for piece in own if wanted else ():
        is_worth_parsing = all(word in piece.source for word in wanted)
        if is_worth_parsing and wanted <= defined(piece.source):
            piece.name = name


def _ids(cell: Any) -> tuple[object, object]:
    # Colab keeps a cell's id in its metadata.
    return cell.get("id"), cell.metadata.get("id")


# 2. Have each named cell once, and whole.


def _note_metadata(
    notebook: NotebookNode, pieces: list[Piece], master: Master, repairs: Repairs
) -> None:
    kernel, wanted = (item.metadata.get("kernelspec") for item in (notebook, master.released))
    if wanted and isinstance(kernel, dict) and kernel.get("name") != wanted.get("name"):
        repairs["another kernel"] = []
    for piece in pieces:
        if (cell := piece.handed_in) is None:
            continue
        claimed, tags = role(cell), cell.metadata.get("tags")
        given = master.cells[piece.name].metadata if piece.name else {}
        if isinstance(tags, list) and "skip-execution" in tags and tags != given.get("tags"):
            repairs["skip-execution ignored"] = []
        if _SURROGATE.search(piece.source):
            piece.source = _SURROGATE.sub("\ufffd", piece.source)
            repairs["broken characters replaced"] = []
        if not piece.name:
            if claimed.get("grade") or claimed.get("solution") or claimed.get("task"):
                repairs["unknown graded cell given no marks"] = []
        elif grade_id(cell) != piece.name:
            repairs["recognised without metadata"].append(piece.name)
        elif any(
            (claimed.get(key) or None) != (given["nbgrader"].get(key) or None)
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
            and are_halves(first.source, second.source)
        ):
            first.name, first.source = name, f"{first.source}\n{pieces.pop(place + 1).source}"
            repairs["split cell joined"].append(name)


def _choose_copies(pieces: list[Piece], name: str, master: Master, repairs: Repairs) -> None:
    """Put the cell back if it was deleted, and say which of its copies count."""
    copies = [piece for piece in pieces if piece.name == name]
    if not copies:
        _put_back(pieces, _stand_in(name, master), master)
        repairs["deleted"].append(name)
        return
    if len(copies) > 1:
        repairs["copied"].append(name)
    if master.is_answer(name):
        _choose_answer(copies, name, master, repairs)
    else:
        _choose_locked(pieces, copies, name, master, repairs)


def _choose_answer(copies: list[Piece], name: str, master: Master, repairs: Repairs) -> None:
    kind = master.cells[name].cell_type
    worked = [piece for piece in copies if not _is_untouched(piece, master)] or copies
    if not any(piece.kind == kind for piece in worked):
        worked[-1].kind = kind
        repairs["cell type restored"].append(name)
    for piece in copies:
        if piece.kind != kind:
            piece.name = None  # Making an old attempt a raw cell is a way to switch it off.


def _choose_locked(
    pieces: list[Piece], copies: list[Piece], name: str, master: Master, repairs: Repairs
) -> None:
    original = next((piece for piece in copies if _is_untouched(piece, master)), copies[0])
    for piece in copies:
        if piece is original:
            continue
        if master.is_test(name) and _is_untouched(piece, master):
            pieces.remove(piece)
        piece.name = None  # An edited copy, say of the broken code, may hold an answer.
    if original.kind != master.cells[name].cell_type:
        repairs["cell type restored"].append(name)


def _stand_in(name: str, master: Master) -> Piece:
    given = master.cells[name]
    if not master.is_answer(name):
        return Piece(given.cell_type, given.source, name)
    # Not the released stub, which would replace a definition that the student made elsewhere.
    return Piece(given.cell_type, f"# {_DELETED}" if master.is_code(name) else _DELETED, name)


def _put_back(pieces: list[Piece], piece: Piece, master: Master) -> None:
    """Insert a deleted cell after the one that precedes it in the master."""
    assert piece.name
    names = list(master.cells)
    before = names[: names.index(piece.name)][-1:]
    place = next((place + 1 for place, item in enumerate(pieces) if item.name in before), 0)
    if master.is_test(piece.name):
        place = _past_own_cells(pieces, place, before)
    pieces.insert(place, piece)


# 3. Put the cells in an order that runs.


def _put_in_order(pieces: list[Piece], master: Master) -> list[str]:
    """Move given code above the cells that need it, and tests below. Return what was moved."""
    names = list(master.cells)
    if [piece.name for piece in pieces if piece.name] == names:
        return []
    moved = []
    for number, name in enumerate(names):
        if master.is_answer(name) or not master.is_code(name):
            continue
        piece = next(item for item in pieces if item.name == name)
        place, earlier = pieces.index(piece), names[:number]
        needed = _needed(name, pieces, master)
        ready = max((pieces.index(item) + 1 for item in needed), default=0)
        if ready > place:
            pieces.insert(_past_own_cells(pieces, ready, earlier), piece)
            # Cells in between may need what a locked cell defines, so it runs there too.
            pieces[place : place + 1] = (
                [] if master.is_test(name) else [Piece("code", piece.source)]
            )
            moved.append(name)
        elif not master.is_test(name):
            given = defined(piece.source)
            for index, item in enumerate(pieces[ready:place], start=ready):
                if item.name in names[number:] and used(item.source) & given:
                    pieces.insert(index, pieces.pop(place))
                    moved.append(name)
                    break
    return moved


def _needed(name: str, pieces: list[Piece], master: Master) -> list[Piece]:
    """The cells that precede ``name`` in the master and that it uses, even through others."""
    names = list(master.cells)
    earlier = names[: names.index(name)]
    own = master.answers_tested_by(name) if master.is_test(name) else []
    others = [item for item in pieces if item.name in earlier and not _is_stub(item, master)]
    words = set(used(master.cells[name].source))
    needed: list[Piece] = []
    while more := [item for item in others if item.name in own or words & defined(item.source)]:
        needed += more
        others = [item for item in others if item not in more]
        words.update(*(used(item.source) for item in more))
    return needed


def _is_stub(piece: Piece, master: Master) -> bool:
    """Whether a named cell has no code that another could need."""
    assert piece.name
    blank = piece.kind != "code" or not piece.source.strip()
    return blank or (master.is_answer(piece.name) and _is_untouched(piece, master))


def _past_own_cells(pieces: list[Piece], place: int, earlier: list[str]) -> int:
    """An answer may go on in the cells below it."""
    while place < len(pieces) and pieces[place].name in (None, *earlier):
        place += 1
    return place


# 4. Restore the instructor's cells.


def _keep_additions(pieces: list[Piece], master: Master, repairs: Repairs) -> None:
    """Restore locked cells. An import or a helper that was typed into one gets its own cell."""
    for piece in list(pieces):
        if not piece.name or master.is_answer(piece.name):
            continue
        given, is_test = master.cells[piece.name], master.is_test(piece.name)
        if not _is_untouched(piece, master):
            repairs["edit undone"].append(piece.name)
            added = additions(piece.source, given.source, is_test=is_test)
            if added and piece.kind == "code":
                pieces.insert(pieces.index(piece) + (not is_test), Piece("code", added))
        piece.kind, piece.source = given.cell_type, given.source


def _name_one_copy(pieces: list[Piece], master: Master) -> None:
    """All copies of an answer stay. The last that was worked on bears the name and the mark."""
    for name in filter(master.is_answer, master.cells):
        copies = [piece for piece in pieces if piece.name == name]
        worked = [
            item for item in copies if item.source.strip() and not _is_untouched(item, master)
        ]
        for piece in copies:
            if piece is not (worked or copies)[-1]:
                piece.name = None


# 5. Bring work on an earlier release up to the current one.


def _drop_withdrawn(pieces: list[Piece], given: Master, master: Master) -> None:
    """Take out withdrawn tests, text and stubs. The student's work stays, and code it may call."""
    for piece in list(pieces):
        if not (name := piece.name) or name in master.cells:
            continue
        is_work = given.is_answer(name) and not _is_untouched(piece, given)
        is_given_code = given.is_code(name) and not (given.is_answer(name) or given.is_test(name))
        if not (is_work or is_given_code):
            pieces.remove(piece)


def _add_unnamed_code(pieces: list[Piece], given: Master, master: Master) -> None:
    """Add the ordinary code cells that are new or corrected, since the tests may need them."""
    known = given.texts | {piece.source for piece in pieces}
    codes = {"", *map(bare_code, known)}
    for number, cell in enumerate(master.released.cells):
        if cell.cell_type != "code" or grade_id(cell) or bare_code(cell.source) in codes:
            continue
        below = {grade_id(other) for other in master.released.cells[number:]} - {None}
        # If the student has rewritten the cell, their version runs later, and so it counts.
        places = (
            place
            for place, piece in enumerate(pieces)
            if piece.name in below or _redefines(piece, cell.source, master)
        )
        pieces.insert(next(places, len(pieces)), Piece("code", cell.source))


def _redefines(piece: Piece, source: str, master: Master) -> bool:
    """Whether a cell of the student's own defines a name that ``source`` does, imports apart."""
    names = defined(source) - defined(source, only_imports=True)
    is_own = piece.kind == "code" and not piece.name and piece.source not in master.unnamed
    return is_own and not names.isdisjoint(defined(piece.source))


# 6. Make a notebook of the pieces.


def _assemble(pieces: list[Piece], master: Master) -> NotebookNode:
    """Ids and metadata come from the master alone, and there are no outputs."""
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
        elif images := _attachments(given if is_locked else piece.handed_in or {}):
            cell["attachments"] = images
        cells.append(cell)
    metadata = copy.deepcopy(master.released.metadata)
    return from_dict({"nbformat": 4, "nbformat_minor": 5, "metadata": metadata, "cells": cells})


def _is_cell_id(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"[\w-]{1,64}", text, re.ASCII) is not None


def _attachments(cell: dict) -> dict[str, dict[str, str]]:
    """The images that were pasted into a Markdown cell."""
    found = cell.get("attachments")
    return {
        name: {kind: data for kind, data in bundle.items() if isinstance(data, str)}
        for name, bundle in (found.items() if isinstance(found, dict) else ())
        if isinstance(bundle, dict)
    }
