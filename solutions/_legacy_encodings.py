"""Tell GBK from Windows-1252 by whether each reading looks like something people write.

A general detector needs a few sentences, and a table may hold one accent or two Chinese words.
"""

import re
from contextlib import suppress

_SAMPLE_LINES = 5000
_WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")
_ACCENT = "[À-ÖØ-öø-ÿŒœŠšŽžŸ]"
_PUNCTUATION = re.compile("[\xa0\xad‘’‚“”„«»–—…•·´×]")
_WESTERN_WORD = re.compile(
    rf"[¿¡€£¥§©±°µ]?(?:[A-Za-z]|{_ACCENT})*[€£¢°ºª²³¹¼½¾®©™‰†]?|[±÷]|[A-Za-z]*°[A-Za-z]*"
)
_ACCENT_PILE = re.compile(
    rf"{_ACCENT}{{4}}|[ÐÞ]{_ACCENT}|{_ACCENT}[ÐÞ]|[a-z][À-ÖØ-ÞŒŠŽŸ]|[A-Z][À-Þ][à-ÿ]"
)


def plausible_encodings(data: bytes) -> list[str]:
    """List the encodings in which ``data`` makes sense: one is an answer, two are a doubt."""
    lines = [line for line in data.splitlines() if not line.isascii()]
    sample = b"\n".join(lines[:: len(lines) // _SAMPLE_LINES + 1])
    encodings = []
    with suppress(UnicodeDecodeError):
        if _reads_as_chinese(sample.decode("gb18030")):
            encodings.append("gb18030")
    with suppress(UnicodeDecodeError):
        if reads_as_western(sample.decode("cp1252")):
            encodings.append("cp1252")
    if len(encodings) == 2 and _has_only_accents_in_words(sample):
        return ["cp1252"]
    if encodings == ["gb18030"] and _could_be_korean(sample):
        return ["gb18030", "cp949"]
    return encodings


def reads_as_western(text: str) -> bool:
    """Western text has its accents in words, and its symbols at their edges."""
    words = {word for word in _WORD.findall(text) if not word.isascii()}
    return sum(map(_is_western_word, words)) >= 0.9 * len(words)


def _is_western_word(word: str) -> bool:
    if len(word) > 1 and not re.search("[A-Za-z]", word):
        return False
    return all(
        _WESTERN_WORD.fullmatch(part) and not _ACCENT_PILE.search(part)
        for part in _PUNCTUATION.split(word)
    )


def _has_only_accents_in_words(data: bytes) -> bool:
    """Common Chinese characters are two high bytes, and seldom stand inside a Latin word."""
    return not re.search(
        rb"[\x80-\xff]{2}", re.sub(rb"(?<=[A-Za-z])[\x80-\xff]{2}(?=\w)", b"", data)
    )


def _reads_as_chinese(text: str) -> bool:
    """Big5, Shift JIS and Cyrillic often decode as GBK too, but into rare characters."""
    characters = {character for character in text if not character.isascii()}
    common = sum(map(_is_common_in_chinese, characters))
    return common >= len(characters) / 2 if len(characters) < 8 else common >= 0.6 * len(characters)


def _is_common_in_chinese(character: str) -> bool:
    """Punctuation, or the first level of the simplified or the traditional standard."""
    simplified = character.encode("gb2312", "ignore")
    traditional = character.encode("big5", "ignore")
    return (
        character.isspace()
        or b"\xa1" <= simplified < b"\xa4"
        or b"\xb0" <= simplified < b"\xd8"
        or b"\xa4\x40" <= traditional <= b"\xc6\x7e"
    )


def _could_be_korean(data: bytes) -> bool:
    """Hangul shares its codes with half of the common Chinese characters, and only that half."""
    characters = {character for character in data.decode("cp949", "replace") if character > "㿿"}
    return len(characters) >= 10 and all("가" <= character <= "힣" for character in characters)
