"""Options of the form ``--flag NAME=VALUE``, given any number of times."""

from solutions import DataError


def read_pairs(texts: list[str] | None, example: str) -> dict[str, str]:
    """The values by name. ``example`` shows the right form in an error."""
    pairs: dict[str, str] = {}
    for text in texts or []:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise DataError(f'"{text}" needs two parts with = between them.\nWrite: {example}')
        if pairs.setdefault(name, value) != value:
            raise DataError(f'"{name}" is given twice.\nKeep one.')
    return pairs
