import re

import pytest

from backend.corpus import sample
from backend.corpus.formats import read_corpus
from backend.corpus.pairs import against_constraints, beyond_window, open_pairs
from backend.corpus.sample.files import write_sample
from backend.errors import InputError
from label_config import parse_config


def test_no_two_of_at_least_300_sentences_share_their_wording():
    def wording(document):
        names = "|".join(re.escape(document.text[each.start : each.end]) for each in document.entities)
        return re.sub(names, "_", document.text)

    documents = sample.documents()
    assert len(set(map(wording, documents))) == len(documents) >= 300
    assert not any(set(each.text) & set("[]|") for each in documents)


def test_every_arrow_can_be_learned_and_some_tasks_need_none():
    documents = sample.documents()
    assert not any(against_constraints(each, sample.SCHEMA) or beyond_window(each) for each in documents)
    assert {arrow.label for each in documents for arrow in each.relations} == set(
        sample.SCHEMA.relation_types
    )
    assert any(not open_pairs(each, sample.SCHEMA) for each in documents)
    assert any(open_pairs(each, sample.SCHEMA) and not each.relations for each in documents)


def test_the_files_hold_the_whole_sample_and_configs_that_parse(tmp_path):
    written = write_sample(tmp_path)
    assert (
        len([parse_config(each.read_text(encoding="utf-8")) for each in written if each.suffix == ".xml"])
        == 4
    )
    tasks = [
        task
        for name in ("train.json", "test.json")
        for task in read_corpus(tmp_path / name, sample.SCHEMA)[1]
    ]
    read = {(task.document.text, frozenset(task.document.relations)) for task in tasks}
    assert read == {(each.text, frozenset(each.relations)) for each in sample.documents()}


def test_a_changed_file_is_not_overwritten(tmp_path):
    assert write_sample(tmp_path) == write_sample(tmp_path)
    (tmp_path / "config.xml").write_text("mine")
    with pytest.raises(InputError, match="another folder"):
        write_sample(tmp_path)
    assert (tmp_path / "config.xml").read_text() == "mine"
