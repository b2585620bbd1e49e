import json

import pytest

from backend.corpus.formats.triples import triples
from backend.corpus.sample.files import write_sample
from backend.errors import InputError
from benchmarks.corpora import load
from label_config import parse_config

SEMEVAL = '1\t"The <e1>lid</e1> of a <e2>jar</e2>."\r\nComponent-Whole(e1,e2)\r\nComment:\r\n\r\n'
CONLL = [
    {
        "tokens": ["Ada", "of", "Quill"],
        "entities": [{"type": "Peop", "start": 0, "end": 1}, {"type": "Org", "start": 2, "end": 3}],
        "relations": [{"type": "Work_For", "head": 0, "tail": 1}],
    }
]
SCIERC = {
    "doc_key": "a",
    "sentences": [["Tagging", "and", "trees"]],
    "ner": [[[0, 0, "Task"], [2, 2, "Method"]]],
    "relations": [[[0, 0, 2, 2, "CONJUNCTION"]]],
}
RULE = {"predicate": "作者", "subject_type": "书籍", "object_type": "历史人物"}
DUIE = {"text": "《远山》是王芳写的", "spo_list": [RULE | {"subject": "远山", "object": "王芳"}]}
PUBLISHED = {
    "semeval2010": dict.fromkeys(["TRAIN_FILE.TXT", "TEST_FILE_FULL.TXT"], SEMEVAL),
    "conll04": dict.fromkeys(["conll04_train_dev.json", "conll04_test.json"], json.dumps(CONLL)),
    "scierc": dict.fromkeys(["train.json", "dev.json", "test.json"], json.dumps(SCIERC)),
    "duie": {"all_50_schemas": json.dumps(RULE)}
    | dict.fromkeys(["train_data.json", "dev_data.json"], json.dumps(DUIE)),
}


@pytest.mark.parametrize(
    ("name", "triple", "pairs"),
    [
        ("semeval2010", ("lid", "Component-Whole", "jar"), None),
        ("conll04", ("Ada", "Work_For", "Quill"), {("Peop", "Org")}),
        ("scierc", ("Tagging", "Conjunction", "trees"), {("Task", "Method"), ("Method", "Task")}),
        ("duie", ("远山", "作者", "王芳"), {("图书作品", "人物")}),
    ],
)
def test_published_files_are_found_and_read_with_their_constraints(tmp_path, name, triple, pairs):
    (home := tmp_path / name / "unpacked").mkdir(parents=True)
    for file, content in PUBLISHED[name].items():
        (home / file).write_bytes(content.encode())
    corpus = load(tmp_path, name)
    for split in (corpus.train, corpus.test):
        assert [(each.head, each.relation, each.tail) for each in triples(split[0])] == [triple]
    assert parse_config(corpus.config).relation_types[triple[1]].pairs == pairs
    assert corpus.test[0].id == len(corpus.train) + 1


def test_a_folder_with_a_config_is_read_as_label_studio_json(tmp_path):
    write_sample(tmp_path / "conll04")
    corpus = load(tmp_path, "conll04")
    assert (len(corpus.train), len(corpus.test)) == (252, 63)


def test_a_missing_corpus_points_at_the_docs(tmp_path):
    with pytest.raises(InputError, match="where to get it"):
        load(tmp_path, "scierc")
