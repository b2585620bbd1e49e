"""The official macro F1 of the deep learners, trained on all of SemEval-2010 Task 8."""

import argparse

from benchmarks.corpora import load
from benchmarks.deep_shared import MINILM, trained_and_tested
from benchmarks.harness import encoder_of, record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpora", required=True)
    parser.add_argument("--learner", nargs="+", default=["cnn", "att-blstm", "r-bert"])
    parser.add_argument("--encoder", help="Default: the default encoder's embeddings, and MiniLM for R-BERT.")
    options = parser.parse_args()
    corpus = load(options.corpora, "semeval2010")
    for name in options.learner:
        encoder = options.encoder or (MINILM if name == "r-bert" else encoder_of(corpus))
        record("deep_semeval", f"{name} {encoder}", trained_and_tested(corpus, corpus.train, name, encoder))


if __name__ == "__main__":
    main()
