"""CI's guard over the catalogues, and the tool that mends them."""

import pytest

from autograde.i18n import LANGUAGES, translating
from tools.update_translations import FOLDER, differences, english_units, problems, refresh


@pytest.mark.parametrize("language", LANGUAGES[1:])
def test_every_english_text_has_a_current_translation(language):
    found = list(problems(FOLDER / language, english_units()))
    remedy = "Run `python tools/update_translations.py`, then mend what it lists."
    assert not found, "\n".join([f"{remedy} See docs/development.md.", *found])


@pytest.mark.parametrize(
    ("key", "english", "translation", "what"),
    [
        ("a/b", "{got} rows", "{want} 行", "placeholders"),
        ("a/b", "{most:.4g}", "{most}", "placeholders"),
        ("a/b", "{got}", "{got", "placeholders"),
        ("page", "All:\n{chapters}", "全部：", "placeholders"),
        ("cell", "Use `X`.", "用 `y`。", "inline code"),
        ("cell", "```\nx = 1\n```", "```\nx = 2\n```", "code blocks"),
        ("cell", "[on](a.ipynb)", "[继续](b.ipynb)", "link targets"),
        ("cell", "<details>So.</details>", "<details>是的。", "HTML tags"),
        ("cell", "| a | b |", "| 甲 乙 |", "table rows"),
    ],
)
def test_what_a_translation_must_keep(key, english, translation, what):
    (difference,) = differences(key, english, translation)
    assert difference.startswith(what)


def test_changed_english_is_reported_shown_in_english_and_marked_fuzzy(tmp_path, monkeypatch):
    monkeypatch.setattr(translating, "FOLDER", tmp_path)
    path = tmp_path / "zh" / "some.po"
    refresh(path, {"kept": "One.", "changed": "Two.", "gone": "Three."})
    text = path.read_text(encoding="utf-8")
    for english, chinese in (("One.", "一。"), ("Two.", "二。"), ("Three.", "三。")):
        text = text.replace(f'"{english}"\nmsgstr ""', f'"{english}"\nmsgstr "{chinese}"')
    path.write_text(text, encoding="utf-8")
    texts = {"kept": "One.", "changed": "Two!", "new": "Four."}

    def told():
        translating._read.cache_clear()
        shown = [translating.translate("zh", "some", *item) for item in texts.items()]
        assert shown == ["一。", "Two!", "Four."]
        return [problem.split(":")[0] for problem in problems(path.parent, {"some": texts})]

    assert told() == ["some.po, gone", "some.po, changed", "some.po, new"]
    for _ in range(2):
        refresh(path, texts)
        assert told() == ["some.po, changed", "some.po, new"]
    entry = '#, fuzzy\nmsgctxt "changed"\nmsgid "Two!"\nmsgstr "二。"'
    assert entry in path.read_text(encoding="utf-8")
    assert "no English file" in next(problems(path.parent, {}))
