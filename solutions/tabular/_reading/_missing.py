"""The marks that people write for a missing value."""

import re
from collections.abc import Collection

IN_TEXT = frozenset(
    {"", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"}
)
# Among words these can be real values ("None" for no garage, "-" for a minus strand).
AMONG_NUMBERS = IN_TEXT | {
    *("None", "none", "na", "Na", "n.a.", "N.A.", "NAN", "Nan", "-nan", "Null"),
    *(".", "..", "-", "--", "---", "–", "—", "缺失"),
}


def marks_in_text(values: Collection[str]) -> frozenset[str]:
    """The marks for a text column. Among two-letter codes, NA is Namibia or North America."""
    others = [value for value in values if value not in IN_TEXT]
    if len(others) > 1 and all(re.fullmatch("[A-Z]{2}", value) for value in others):
        return IN_TEXT - {"NA"}
    return IN_TEXT
