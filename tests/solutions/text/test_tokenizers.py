import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from solutions.text import read_pairs, tokenize_characters, tokenize_chinese, tokenize_english
from solutions.text.tokenizers import JOINED_WORDS, join_tokens

ENGLISH = {
    "Tom isn't here.": "Tom is n't here .",
    "Stop. Look. Listen.": "Stop . Look . Listen .",
    "Mr. and Mrs. Li met Dr. Wu on Mt. Fuji.": "Mr. and Mrs. Li met Dr. Wu on Mt. Fuji .",
    "We left at 6 p.m. yesterday.": "We left at 6 p.m. yesterday .",
    "We left at 6 p.m. He stayed.": "We left at 6 p.m . He stayed .",
    "It costs $3.50, or 1,000 yen.": "It costs $ 3.50 , or 1,000 yen .",
    "I'm 20. She's 21.": "I 'm 20 . She 's 21 .",
    "J. K. Rowling cannot come...": "J. K. Rowling can not come ...",
    '"Go." "Why?"': "`` Go . '' `` Why ? ''",
    "The boys' well-known dog (Rex) won!": "The boys ' well-known dog ( Rex ) won !",
    "It’s late.": "It ’ s late .",
}


@pytest.mark.parametrize(("sentence", "tokens"), ENGLISH.items())
def test_english(sentence, tokens):
    assert tokenize_english(sentence) == tokens.split()


@pytest.mark.parametrize("sentence", ENGLISH)
def test_english_is_joined_again(sentence):
    assert join_tokens(tokenize_english(sentence), tokenize_english) == sentence


def test_rules_that_differ_between_releases_of_nltk_are_as_the_docs_say():
    assert tokenize_english("Wait—say 'hello' now") == "Wait — say ' hello ' now".split()


WORDS = [
    *sorted(JOINED_WORDS),
    *"Cannot I a Mr 7 10 don't d'ye more'n it's 'tis x-ray o'er".split(),
]


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from([" ", " ", ", ", ",", "-"]))),
    st.sampled_from(WORDS),
    st.sampled_from(["", ".", "?", "!", ",", ",.", " ", ". "]),
)
def test_the_short_cut_for_plain_english_agrees_with_nltk(words, last, ending):
    sentence = "".join(word + gap for word, gap in words) + last + ending
    assert tokenize_english(sentence) == tokenize_english(sentence + "\n")  # No short cut.


def test_the_short_cut_agrees_with_nltk_on_real_sentences(real_file):
    sentences = [source for source, _ in read_pairs(real_file("tatoeba/cmn.txt"))[::10]]
    assert list(map(tokenize_english, sentences)) == [
        tokenize_english(it + "\n") for it in sentences
    ]


def test_chinese_has_no_space_tokens():
    tokens = tokenize_chinese(" 我喜欢\u3000New  York。\u00a0\n")
    assert tokens == ["我", "喜欢", "New", "York", "。"]
    assert join_tokens(tokens, tokenize_chinese) == "我喜欢New York。"


def test_english_that_jieba_cut_is_joined_again():
    sentence = "No, I don't. Do you?"
    assert join_tokens(tokenize_chinese(sentence), tokenize_chinese) == sentence


def test_characters_keep_only_the_spaces_between_words():
    assert tokenize_characters(" 我 爱\u3000New \t York 。") == list("我爱New York。")


@pytest.mark.parametrize("tokenize", [tokenize_english, tokenize_chinese, tokenize_characters])
def test_tokenizers_pickle_and_take_empty_text(tokenize):
    assert pickle.loads(pickle.dumps(tokenize)) is tokenize
    assert tokenize("") == tokenize(" \n") == []
