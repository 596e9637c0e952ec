import random
import warnings

import pytest
from hypothesis import given
from hypothesis import strategies as st

from solutions import DataError, files
from solutions.files import read_text

UNICODE = ["utf-8", "utf-16-le", "utf-16-be"]


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "notes.txt").write_bytes(data)
        return read_text(tmp_path / "notes.txt", **options)

    return read


@pytest.mark.parametrize("encoding", UNICODE)
@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "text", ["a,b\n1,2\n", "姓名\n张一\n李四\n", "Hello there.\t你好。\nLet us go!\t走吧！"]
)
def test_encodings_marks_and_line_ends(read, encoding, mark, line_end, text):
    assert read((mark + text.replace("\n", line_end)).encode(encoding)) == text


@given(text=st.text(st.characters(min_codepoint=32, codec="utf-8", exclude_characters="\ufeff")))
def test_any_unicode_comes_back(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "any.txt"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        path.write_bytes(text.encode(encoding))
        assert read_text(path) == text


WESTERN = [
    *("Zürich", "café", "São Paulo", "Größe", "informação", "INFORMAÇÃO", "ÉCOLE", "Ångström"),
    *("20 °C", "5 µg", "m²", "€12", "£3", "it’s", "“so”", "1\xa0234", "Hämeenlinna", "à la"),
    *("¿Qué?", "élève", "Müller – Peña", "créée", "Straße", "±3", "Ísafjörður", "µg/m³"),
]
CHINESE = [
    *("男", "男,女", "张三", "是", "北京", "A型", "B区", "体重（千克）", "鸢尾花", "王鑫"),
    *("陈婷婷", "我們說話", "T恤", "温度℃", "id号", "你好😀", "iPhone手机"),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_never_taken_for_a_legacy_encoding(read, encoding):
    for word in WESTERN + CHINESE:
        text = f"id,name\n1,{word}\n2,plain\n"
        assert read(text.encode(encoding)) == text


@pytest.mark.parametrize(
    ("words", "encoding", "name"),
    [(WESTERN, "cp1252", "Windows-1252"), (CHINESE, "gb18030", "GBK")],
)
def test_a_legacy_encoding_is_read_and_shown(read, words, encoding, name):
    text = "id,name\n" + "".join(f"{n},{word}\n" for n, word in enumerate(words))
    told = rf'(?s)read as {name}. Line 2 reads: 0,{words[0]}\n.*encoding="{encoding}"'
    with pytest.warns(UserWarning, match=told):
        assert read(text.encode(encoding)) == text
    with warnings.catch_warnings(action="error"):
        assert read(text.encode(encoding), encoding=encoding) == text


SHAPES = {
    "a few labels": lambda words: "name,x\n" + "".join(f"{word},10\n" for word in words * 9),
    "a header": lambda words: ",".join(words) + "\n" + "0.25,0.75\n" * 900,
    "paths": lambda words: "".join(f"img/{it}_{n:x}.jpg 0\n" for it in words for n in range(3000)),
    "the last line": lambda words: "id,name\n" + "1,plain\n" * 200_000 + " ".join(words),
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize(
    ("words", "encoding"),
    [
        *((words, "cp1252") for words in ("déjà José über", "créée", "£3", "20°C", "5€", "µg")),
        *((words, "cp1252") for words in ("(m³)", "(°C) (µg/m³)", "—", "non è qui", "1º 2º")),
        ("红 绿 蓝", "gb18030"),
        # In GBK, the first word here is valid UTF-8 by itself.
        *((words, "gb18030") for words in ("猫 狗", "男 女", "体重（千克） 温度℃ A型", "你好😀")),
    ],
)
def test_a_few_words_are_enough_wherever_they_stand(read, shape, words, encoding):
    text = shape(words.split())
    assert read(text.encode(encoding)) == text


@pytest.mark.parametrize("line_end", ["\r", " "])
def test_a_character_may_lie_across_two_blocks(read, monkeypatch, line_end):
    monkeypatch.setattr(files, "BLOCK_SIZE", 7)
    text = "a," * 2047 + "a" + line_end.join(CHINESE)
    for encoding in ("utf-8", "gb18030"):
        assert read(text.encode(encoding)) == text.replace("\r", "\n")


@pytest.mark.parametrize(
    ("line", "encoding"),
    [
        ("王小明,台北", "big5hkscs"),
        ("田中さくら,東京", "cp932"),
        ("김민수,서울특별시", "cp949"),
        ("Иван,Москва", "cp1251"),
        ("田中さくら,東京", "euc_jis_2004"),
        ("Małgorzata Wałęsa,Łódź Śródmieście Dąbrowa", "cp1250"),
        ("Işık Yılmaz Kılıç,Şanlıurfa Diyarbakır Aydın Iğdır", "cp1254"),
    ],
)
def test_other_encodings_are_not_garbled_and_the_error_offers_their_name(read, line, encoding):
    text = f"name,city\n{line}\n"
    with pytest.raises(DataError, match=rf'Line 2 reads: {line}\n.*pass encoding="{encoding}"'):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding=encoding) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((f"id,name\n1,{word}\n", "cp1252") for word in WESTERN[:8]),
        *((f"id,name\n1,{word}\n", "gbk") for word in CHINESE[:8]),
        ("姓名,城市\n王小明,台北\n陳大文,高雄\n", "big5"),
        ("名前,都市\nたなか,とうきょう\n", "shift_jis"),
        ("이름,도시\n김민수,서울특별시\n박지영,부산\n", "cp949"),
        ("имя,город\nИван,Москва\n", "cp1251"),
        ("name,city\nMichał,Łódź\nWałęsa,Poznań\n", "cp1250"),
        ("name,city\nRené,Zürich\nZoë,Köln\n", "mac_roman"),
    ],
)
def test_no_guess_is_silent(read, text, encoding):
    with (
        warnings.catch_warnings(action="error"),
        pytest.raises((DataError, UserWarning), match=r"(?s)notes.txt.*encoding="),
    ):
        read(text.encode(encoding))
    assert read(text.encode(encoding), encoding=encoding) == text


@pytest.mark.parametrize(
    ("data", "encoding"),
    [
        ("a\n你好\n世界".encode()[:-1], "utf-8"),
        ("café\nthé\n".encode() + b"caf\xe9s\n", "utf-8"),
        ("a\nb\nc".encode("utf-16")[:-1], "utf-16"),
        (b"a,b\n1,2\n3\x00,4\n", "utf-8"),
    ],
)
def test_damage_is_never_silent_and_has_a_line_once_the_encoding_is_named(read, data, encoding):
    with warnings.catch_warnings(action="error"), pytest.raises((DataError, UserWarning)):
        read(data)
    with pytest.raises(DataError, match=r"(?s)notes.txt, line 3.*damaged.*encoding="):
        read(data, encoding=encoding)


@pytest.mark.parametrize(
    ("words", "end"),
    [
        ("Orléans Besançon Nîmes", "Sète".encode("cp1252")),
        ("Orléans Besançon Nîmes", "é".encode()[:1]),
        ("北京 上海 广州", "深圳".encode("gbk")),
        ("北京 上海 广州", "深圳".encode()[:-1]),
    ],
)
@pytest.mark.filterwarnings("error")
def test_one_damaged_line_does_not_garble_a_utf8_file_and_is_named(read, words, end):
    with pytest.raises(DataError, match=r"line 301: byte .* is not valid utf-8"):
        read("\n".join(words.split() * 100).encode() + b"\n" + end)


@pytest.mark.parametrize("text", ["é" + "a" * 250 + "\n¿Ajustar?\n", "\x7fELFé", "ID3算法"])
def test_utf8_is_not_taken_for_the_start_of_a_binary_file(read, text):
    assert read(text.encode()) == text


@pytest.mark.parametrize("seed", range(5))
def test_binary_is_refused(read, seed):
    with pytest.raises(DataError, match="binary"):
        read(random.Random(seed).randbytes(3000))


def test_gbk_that_is_also_valid_utf8_needs_its_name(read):
    data = "pH值".encode("gbk")
    assert read(data) == data.decode("utf-8")
    assert read(data, encoding="gbk") == "pH值"


def test_unknown_encoding_name(read):
    with pytest.raises(DataError, match='no text encoding "ansii"'):
        read(b"a", encoding="ansii")


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(DataError, match=r"absent.txt: no such file"):
        read_text(tmp_path / "absent.txt")
    with pytest.raises(DataError, match="is a folder"):
        read_text(str(tmp_path))


def test_size_limit(read, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10)
    assert read(b"a" * 10) == "a" * 10
    with pytest.raises(DataError, match="limit of 10 bytes"):
        read(b"a" * 11)


def test_real_sentences_in_gbk(read, real_file):
    text = read_text(real_file("tatoeba/cmn.txt"))
    assert read(text.encode("gb18030")) == text
    lines = text.split("\n")
    for start in range(0, len(lines), 100):
        few = "\n".join(lines[start : start + 3])
        assert read(few.encode("gb18030")) == few
