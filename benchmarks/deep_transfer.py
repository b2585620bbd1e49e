"""Whether labels that `auto` chose with the linear learner train as good an R-BERT as random labels do.

It takes the choices from the runs that `benchmarks.savings` has saved.
"""

import json

from benchmarks.corpora import load
from benchmarks.deep_shared import trained_and_tested
from benchmarks.harness import RUNS, parser, record, recorded


def picks(corpus: str) -> dict[tuple[str, int], list[int]]:
    """The tasks of each strategy and seed, in the order in which they were chosen."""
    if not (path := RUNS / f"savings-batch-{corpus}.jsonl").exists():
        raise SystemExit(f"{path} is missing. Run benchmarks.savings on {corpus} first.")
    return {
        (run["strategy"], run["seed"]): [task for point in run["curve"] for task in point["picked"]]
        for run in map(json.loads, path.read_text(encoding="utf-8").splitlines())
    }


def main() -> None:
    arguments = parser(__doc__, ("semeval2010", "conll04"))
    arguments.add_argument("--tasks", type=int, default=500)
    arguments.add_argument("--seeds", type=int, default=3)
    arguments.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2", help="R-BERT's.")
    arguments.add_argument("--resume", action="store_true", help="Skip the runs that are recorded.")
    options = arguments.parse_args()
    for name in options.only:
        corpus, chosen = load(options.corpora, name), picks(name)
        gold = {document.id: document for document in corpus.train}
        for seed in range(options.seeds):
            for strategy in ("auto", "random"):
                picked = [gold[task] for task in chosen[strategy, seed][: options.tasks]]
                key = f"{name}, {len(picked)} tasks, {options.encoder}, {strategy}, seed {seed}"
                if not (options.resume and key in recorded("deep_transfer")):
                    figures = trained_and_tested(corpus, picked, "r-bert", options.encoder, seed)
                    record("deep_transfer", key, figures)


if __name__ == "__main__":
    main()
