from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from backend.corpus.document import Document, Entity
from backend.corpus.pairs import against_constraints, all_pairs, beyond_window, open_pairs
from backend.corpus.sentences import LONGEST_SENTENCE, sentence_spans
from backend.errors import InputError
from tests.toy import SCHEMA, marked


def sentences(text, *whole):
    return [text[start:end] for start, end in sentence_spans(text, whole)]


@pytest.mark.parametrize(
    "expected",
    [
        ["Dr. Okoro left the U.S. in May.", "She came back."],
        ["Jana wurde am 3. Mai in Bonn geboren.", "Sie malt."],
        ["Он родился в г. Москва.", "Потом уехал."],
        ["She turned 25.", "Then she left."],
        ["李四住在北京。", "Dr. Wu joined Acme in June.", "张三创办了华为。"],
        ["Café 👩‍🔬 opened.", "A wrapped\r\nline stays whole."],
        ["他读了《你好！世界》这本书。", "她问：“好看吗？”", "好看！"],
    ],
)
def test_sentences_are_found(expected):
    assert sentences(" ".join(expected)) == expected


def test_a_blank_line_ends_a_sentence_with_either_line_ending():
    assert sentences("Title\n\nBody here") == sentences("Title\r\n\r\nBody here") == ["Title", "Body here"]


def test_no_sentence_ends_inside_an_entity():
    assert sentences("She joined Wow! Toys. It grew.", (11, 20)) == ["She joined Wow! Toys.", "It grew."]


def test_text_with_no_sentence_end_is_cut_into_bounded_pieces():
    assert max(map(len, sentences("word " * 2_000))) <= LONGEST_SENTENCE


@given(st.text(st.sampled_from('Ab .!?\r\n。《》😀\u0301"\t'), max_size=80))
def test_sentences_lose_nothing_but_white_space(text):
    assert "".join("".join(sentences(text)).split()) == "".join(text.split())
    assert all(left[1] <= right[0] for left, right in pairwise(sentence_spans(text)))


TWO = marked("[Ada|Person] flew to [Lima|City]. She founded [Quill|Company].", (0, 2, "founded"))


def test_a_window_widens_pairs_to_neighbouring_sentences():
    assert [(pair.first.id, pair.second.id) for pair in all_pairs(TWO)] == [("e0", "e1")]
    assert open_pairs(TWO, SCHEMA) == []
    assert [pair.between for pair in open_pairs(TWO, SCHEMA, 1)] == [
        " flew to Lima. She founded ",
        ". She founded ",
    ]


def test_arrows_beyond_the_window_are_listed():
    assert (beyond_window(TWO), beyond_window(TWO, 1)) == (list(TWO.relations), [])


def test_arrows_against_a_constraint_are_listed():
    document = marked("[Ada|Person] runs [Quill|Company].", (0, 1, "founded"), (1, 0, "works_for"))
    assert [each.label for each in against_constraints(document, SCHEMA)] == ["works_for"]


def test_of_nested_entities_the_outer_is_first():
    (pair,) = all_pairs(
        Document(1, "Oslo Bank", (Entity("in", 0, 4, "City"), Entity("out", 0, 9, "Company")))
    )
    assert (pair.first.id, pair.between) == ("out", "")


def test_too_many_pairs_are_refused():
    with pytest.raises(InputError, match="20,000 pairs"):
        all_pairs(marked("[Al|Person] " * 300))
