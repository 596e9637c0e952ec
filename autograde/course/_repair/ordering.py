"""Put locked and test cells where they work. A student's cells keep their order."""

from autograde.course._repair import code
from autograde.course._repair.master import Master
from autograde.course._repair.recognising import Piece, is_untouched


def put_back(pieces: list[Piece], piece: Piece, master: Master) -> None:
    """Insert a deleted cell after the one that precedes it in the master."""
    assert piece.name
    names = list(master.cells)
    before = names[: names.index(piece.name)][-1:]
    place = next((place + 1 for place, item in enumerate(pieces) if item.name in before), 0)
    if master.is_test(piece.name):
        place = _past_own_cells(pieces, place, before)
    pieces.insert(place, piece)


def put_in_order(pieces: list[Piece], master: Master) -> list[str]:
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
            given = code.defined(piece.source)
            for index, item in enumerate(pieces[ready:place], start=ready):
                if item.name in names[number:] and code.used(item.source) & given:
                    pieces.insert(index, pieces.pop(place))
                    moved.append(name)
                    break
    return moved


def _needed(name: str, pieces: list[Piece], master: Master) -> list[Piece]:
    """The cells that precede ``name`` in the master and that it uses, even through others."""
    names = list(master.cells)
    earlier = names[: names.index(name)]
    own = _own_answers(earlier, master) if master.is_test(name) else []
    others = [item for item in pieces if item.name in earlier and not _is_stub(item, master)]
    words = set(code.used(master.cells[name].source))
    needed: list[Piece] = []
    while more := [
        item for item in others if item.name in own or words & code.defined(item.source)
    ]:
        needed += more
        others = [item for item in others if item not in more]
        words.update(*(code.used(item.source) for item in more))
    return needed


def _is_stub(piece: Piece, master: Master) -> bool:
    assert piece.name
    blank = piece.kind != "code" or not piece.source.strip()
    return blank or (master.is_answer(piece.name) and is_untouched(piece, master))


def _own_answers(earlier: list[str], master: Master) -> list[str]:
    """The answers between a test and the tests of the exercise before."""
    answers: list[str] = []
    for name in reversed(earlier):
        if master.is_answer(name):
            answers.append(name)
        elif answers and master.is_test(name):
            break
    return answers


def _past_own_cells(pieces: list[Piece], place: int, earlier: list[str]) -> int:
    """An answer may go on in the cells below it."""
    while place < len(pieces) and pieces[place].name in (None, *earlier):
        place += 1
    return place
