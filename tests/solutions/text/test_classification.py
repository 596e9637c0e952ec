"""text.load_classification, with our tokenizers and with Hugging Face's."""

import warnings

import pandas as pd
import pytest
import torch

from solutions import DataError, load_preparation, text

WHOLE = {"valid": 0, "test": 0}
FEW = pd.DataFrame({"text": ["good", "a very bad film", "不好"], "label": ["up", "down", "down"]})


def reviews(count=100):
    """Each text comes three times, in other case and spacing. A quarter are "down"."""
    rows = [
        (form.format(number), "up" if number % 4 else "down")
        for number in range(count)
        for form in ("film n{}", "Film n{}", "film  n{} ")
    ]
    return pd.DataFrame(rows, columns=["text", "label"])


def keys(loader):
    return {" ".join(each.lower().split()) for each in loader.dataset.texts}


def test_batches_hold_each_text_with_its_label_and_a_mask_of_its_tokens():
    loaders = text.load_classification(FEW, **WHOLE)
    [batch] = loaders.train
    assert {name: (value.dtype, value.shape) for name, value in batch.items()} == {
        "input_ids": (torch.int64, (3, 6)),
        "attention_mask": (torch.int64, (3, 6)),
        "labels": (torch.int64, (3,)),
    }
    assert torch.equal(batch["attention_mask"], (batch["input_ids"] != 1).long())
    words = [[loaders.vocab.itos[id_] for id_ in ids if id_ > 3] for ids in batch["input_ids"]]
    found = zip(map(" ".join, words), loaders.preparation.decode(batch["labels"]), strict=True)
    assert sorted(found) == sorted(FEW.itertuples(index=False, name=None))


def test_repeats_stay_in_one_split_classes_keep_their_share_and_training_makes_the_vocabulary():
    loaders = text.load_classification(reviews(), valid=0.2, test=0.2)
    splits = [keys(loader) for loader in (loaders.train, loaders.valid, loaders.test)]
    assert [len(split) for split in splits] == [60, 20, 20] and len(set.union(*splits)) == 100
    assert loaders.valid.dataset.targets.count(0) == 15
    assert not any(key.split()[1] in loaders.vocab for key in splits[1] | splits[2])


def test_a_text_that_is_most_of_the_rows_never_takes_over_a_held_out_split():
    frame = pd.DataFrame({"text": ["no comment"] * 100 + [*"abcd"], "label": ["up", "down"] * 52})
    for seed in range(5):
        loaders = text.load_classification(frame, valid=0.2, test=0.2, seed=seed)
        assert len(loaders.valid.dataset) == len(loaders.test.dataset) == 1


def test_an_id_that_repeats_must_be_grouped_or_dropped():
    rows = [(f"note {n} {k}", n % 2, n, n % 2, [n]) for n in range(40) for k in range(3)]
    frame = pd.DataFrame(rows, columns=["text", "label", "patient_id", "label_id", "tags"])
    for table in (frame, frame.set_index("patient_id")):
        with pytest.raises(DataError, match='groups="patient_id"'):
            text.load_classification(table)
    assert len(text.load_classification(frame, drop="patient_id").test.dataset) == 12

    loaders = text.load_classification(frame, groups="patient_id")
    splits = [loaders.train, loaders.valid, loaders.test]
    assert [len({key.split()[1] for key in keys(split)}) for split in splits] == [32, 4, 4]
    with pytest.warns(UserWarning, match="2 of the 5 samples in test="):
        loaders = text.load_classification(frame[:115], groups="patient_id", test=frame[115:])
    assert keys(loaders.test) == {"note 39 0", "note 39 1", "note 39 2"}


def test_a_user_who_is_once_in_each_of_two_tables_asks_for_groups():
    frame = pd.DataFrame({"text": [f"note {n}" for n in range(40)], "label": [0, 1] * 20})
    frame["user_id"] = [*range(20)] * 2
    frame["user_tags"] = [[n] for n in range(40)]  # Named like a person's id, but it is none.
    with pytest.raises(DataError, match='groups="user_id"'):
        text.load_classification(frame[:20], test=frame[20:])
    assert (
        len(text.load_classification(frame[:20], test=frame[20:], drop="user_id").test.dataset)
        == 20
    )


def test_a_text_that_every_user_writes_does_not_join_their_groups():
    rows = [(each, n % 2, n) for n in range(40) for each in (f"note {n}", "thanks")]
    frame = pd.DataFrame(rows, columns=["text", "label", "user_id"])
    with pytest.warns(UserWarning, match="4 of the 8 samples in .* such as .'thanks'"):
        loaders = text.load_classification(frame, groups="user_id")
    assert [len(each.dataset) for each in (loaders.train, loaders.valid, loaders.test)] == [
        64,
        4,
        4,
    ]
    assert "thanks" not in keys(loaders.valid) | keys(loaders.test)


def test_each_text_is_validated_in_one_fold():
    folds = [text.load_classification(reviews(20), test=0, folds=4, fold=i) for i in range(4)]
    assert sum(len(keys(each.valid)) for each in folds) == 20
    assert len(set.union(*(keys(each.valid) for each in folds))) == 20
    with pytest.raises(ValueError, match="Leave out valid="):
        text.load_classification(FEW, valid=FEW, folds=2, fold=0)


def test_your_own_split_keeps_the_class_numbers_and_loses_texts_that_training_has():
    own = pd.DataFrame({"label": ["up", "up"], "text": ["GOOD", "fine"]})
    with pytest.warns(UserWarning, match="1 of the 2 samples in test="):
        loaders = text.load_classification(FEW, valid=0, test=own)
    assert (loaders.test.dataset.texts, loaders.test.dataset.targets) == (["fine"], [1])
    assert len(loaders.train.dataset) == 3 and "fine" not in loaders.vocab
    with pytest.raises(DataError, match='"odd" was not a class'):
        text.load_classification(FEW, test=own.assign(label="odd"))


def test_chinese_is_cut_into_words_unasked_even_among_english(tmp_path):
    path = tmp_path / "reviews.csv"
    path.write_text("label,review\n1,我喜欢这部电影\n0,Too long\n0,Dull\n", encoding="utf-8-sig")
    loaders = text.load_classification(path, "review", **WHOLE)
    assert "电影" in loaders.vocab and loaders.classes == [0, 1]


def test_texts_that_look_like_numbers_or_missing_values_stay_as_written(tmp_path):
    texts = ["None", "007", '"Free entry', "NA", "1.50"]
    path = tmp_path / "sms.tsv"
    path.write_text("".join(f"{'ab'[i % 2]}\t{each}\n" for i, each in enumerate(texts)), "utf-8")
    assert text.load_classification(path, 1, 0, header=False, **WHOLE).train.dataset.texts == texts
    loaders = text.load_classification(path, -1, 0, header=False, dtype={0: str}, **WHOLE)
    assert loaders.train.dataset.texts == texts


def test_other_files_are_read_as_the_training_file_was(tmp_path):
    (tmp_path / "sms.tsv").write_text("ham\t早安\nspam\t中獎\n", encoding="big5")
    options = {"header": False, "names": ["label", "text"], "encoding": "big5"}
    own = pd.DataFrame({"text": ["晚安"], "label": ["ham"]})
    loaders = text.load_classification(
        tmp_path / "sms.tsv", tokenizer="characters", valid=0, test=own, **options
    )
    assert loaders.test.dataset.texts == ["晚安"]
    loaders.preparation.save(tmp_path / "saved.json")
    [(inputs, _)] = load_preparation(tmp_path / "saved.json").loader(tmp_path / "sms.tsv")
    assert inputs["input_ids"].tolist() == loaders.train.dataset.ids
    with pytest.raises(DataError, match='no column "text"'):
        loaders.preparation.loader(own[["label"]])


def test_a_few_counts_that_end_in_a_plus_are_classes():
    classes = ["1", "2", "3+"]
    assert text.load_classification(FEW.assign(label=classes), **WHOLE).classes == classes


@pytest.mark.parametrize("classes", [["1", "2", "many"], ["A", "a", "b"]])
def test_odd_classes_load_with_what_the_error_names(classes):
    frame = FEW.assign(label=classes)
    with pytest.raises(DataError, match=r'dtype=\{"label": "category"\}'):
        text.load_classification(frame)
    loaders = text.load_classification(frame, target=-1, dtype={"label": "category"}, **WHOLE)
    assert loaders.classes == classes


def test_a_list_of_columns_is_refused():
    with pytest.raises(ValueError, match=r"^text=.*one column"):
        text.load_classification(FEW, ["text", "label"])


def test_neither_spaces_beside_chinese_nor_split_accents_hide_a_copy():
    own = pd.DataFrame({"text": ["不 好", "很好", "cafe\u0301"], "label": "up"})
    frame = FEW.replace("good", "café")
    with pytest.warns(UserWarning, match="2 of the 3"):
        loaders = text.load_classification(frame, tokenizer="characters", valid=0, test=own)
    assert loaders.test.dataset.texts == ["很好"]


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (FEW, {"text": "review"}, 'no column "review" for the texts'),
        (FEW, {"target": "labels"}, 'Did you mean "label"'),
        (FEW.assign(text=["a", None, " "]), {}, "row 1.*missing .in 2 of 3"),
        (FEW.assign(label=["a", None, "b"]), {}, "row 1.*missing"),
        (FEW.assign(label=["a", "?", "b"]), {}, "(?s)row 1.*missing target.*dtype="),
        (reviews(), {"text": "label", "target": "text"}, "cannot be classes"),
        (FEW.head(0), {}, "no rows"),
        (FEW, {"valid": FEW.head(0), "test": 0}, "no rows"),
        (FEW.assign(text=[["a"], ["b"], ["c"]]), {}, "row 0.*is not text"),
        (FEW.assign(text=[b"a", b"b", b"c"]), {}, "row 0.*is not text"),
    ],
)
def test_bad_tables_are_refused(frame, options, cause):
    with pytest.raises(DataError, match=cause):
        text.load_classification(frame, **options)


def test_a_file_without_the_column_of_texts_names_the_option(tmp_path):
    FEW.to_csv(tmp_path / "few.csv", index=False)
    with pytest.raises(DataError, match="text="):
        text.load_classification(tmp_path / "few.csv", "review")


def test_a_saved_preparation_serves_new_rows_in_order(tmp_path):
    loaders = text.load_classification(FEW, max_length=4, lower=True, **WHOLE)
    loaders.preparation.save(tmp_path / "saved.json")
    (tmp_path / "new.csv").write_text(
        "id,text\n7,A very bad film\n8,\n,\n9,good\n", encoding="utf-8"
    )
    preparation = load_preparation(tmp_path / "saved.json")
    (first, rows), (second, last) = preparation.loader(tmp_path / "new.csv", batch_size=2)

    assert (rows.tolist(), last.tolist(), preparation.classes) == ([0, 1], [3], ["down", "up"])
    assert first["input_ids"].tolist() == [loaders.train.dataset[1]["input_ids"], [2, 3, 1, 1]]
    assert second["input_ids"].tolist() == [loaders.train.dataset[0]["input_ids"]]
    with pytest.raises(DataError, match="whole DataFrame"):
        preparation(FEW)


@pytest.mark.parametrize(
    "settings", [{}, {"padding_side": "left"}, {"pad_token": "[SEP]"}], ids=str
)
@pytest.mark.parametrize("max_length", [None, 4])
def test_a_hugging_face_tokenizer_gives_the_batch_that_it_would_make(wrap, settings, max_length):
    tokenizer = wrap(**settings)
    loaders = text.load_classification(FEW, tokenizer=tokenizer, max_length=max_length, **WHOLE)
    options = {"truncation": bool(max_length), "max_length": max_length, "return_tensors": "pt"}
    wanted = tokenizer(list(FEW.text), padding=True, **options)
    [batch] = loaders.train
    for name, value in loaders.preparation(FEW.text).items():
        assert torch.equal(value, wanted[name])
        assert sorted(batch[name].tolist()) == sorted(value.tolist())
    assert len(loaders.vocab) == len(tokenizer)


def test_so_does_one_of_the_library_tokenizers(bare_tokenizer):
    loaders = text.load_classification(FEW, tokenizer=bare_tokenizer, max_length=4, **WHOLE)
    assert loaders.preparation(FEW.text[:2])["input_ids"].tolist() == [[1, 3, 2, 14], [1, 7, 6, 2]]
    assert bare_tokenizer.truncation is None


def test_a_text_too_long_for_the_model_is_cut_with_a_warning(wrap):
    with pytest.warns(UserWarning, match="1 of 3 training texts reach the 5 tokens"):
        loaders = text.load_classification(FEW, tokenizer=wrap(model_max_length=5), **WHOLE)
    assert loaders.train.dataset[1]["input_ids"] == [1, 7, 6, 4, 2]
    with warnings.catch_warnings(action="error"):  # Once is enough: not for each new batch.
        assert loaders.preparation(FEW.text)["input_ids"].shape == (3, 5)


def test_what_does_not_go_with_such_a_tokenizer_is_refused(wrap):
    with pytest.raises(ValueError, match="no padding token"):
        text.load_classification(FEW, tokenizer=wrap(pad_token=None))
    with pytest.raises(ValueError, match="its own vocabulary"):
        text.load_classification(FEW, tokenizer=wrap(), min_freq=2)


def test_a_loaded_preparation_takes_back_the_same_tokenizer_and_no_other(wrap, tmp_path):
    preparation = text.load_classification(FEW, tokenizer=wrap(), **WHOLE).preparation
    preparation.save(tmp_path / "saved.json")
    loaded, other = load_preparation(tmp_path / "saved.json"), wrap()
    other.add_tokens(["cinema"])
    with pytest.raises(DataError, match="with_tokenizer"):
        loaded("good")
    with pytest.raises(DataError, match="does not have the vocabulary"):
        loaded.with_tokenizer(other)
    torch.testing.assert_close(loaded.with_tokenizer(wrap())(FEW.text), preparation(FEW.text))


def test_nor_does_it_take_the_same_vocabulary_with_other_settings(bare_tokenizer):
    preparation = text.load_classification(FEW, tokenizer=bare_tokenizer, **WHOLE).preparation
    bare_tokenizer.normalizer.handle_chinese_chars = False
    assert preparation("不好")["input_ids"].tolist() == [[1, 12, 11, 2]]
    with pytest.raises(DataError, match="the settings"):
        preparation.with_tokenizer(bare_tokenizer)
