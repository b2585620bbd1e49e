"""Several annotations of one task, merged by majority."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from backend.corpus.document import Document, Entity, Relation, Span
from label_config import Schema


@dataclass(frozen=True)
class Poll:
    """The votes on one arrow. Those who abstain are in neither count."""

    head: Span
    tail: Span
    label: str | None
    ayes: int
    noes: int
    spans_stay: bool
    """Otherwise the arrow goes with its span, whatever the counts."""


def polls(votes: Sequence[Document], schema: Schema) -> list[Poll]:
    """One for each arrow that anyone drew. The types of its spans play no part."""
    spans = _entities(votes).keys()
    ballots = [_arrows(vote, schema) for vote in votes]
    found = []
    for arrow in dict.fromkeys(arrow for ballot in ballots for arrow in ballot):
        head, tail, label = arrow
        unlabelled = min(head, tail), max(head, tail), None
        ayes = sum(arrow in ballot for ballot in ballots)
        noes = sum(
            arrow not in ballot and unlabelled not in ballot and label not in vote.unknown
            for vote, ballot in zip(votes, ballots, strict=True)
        )
        found.append(Poll(head, tail, label, ayes, noes, head in spans and tail in spans))
    return found


def consensus(votes: Sequence[Document], schema: Schema) -> Document:
    """What most of the annotations say. An arrow on which they are tied is `disputed`.

    An annotation abstains on the relations in its `unknown`, and on a pair that it gave an arrow with
    no label. A span that half of them drew stays, so that its arrows can be disputed.
    """
    if len(votes) == 1:
        return votes[0]
    entities = _entities(votes)
    agreed, disputed = [], []
    for poll in polls(votes, schema):
        if not poll.spans_stay:
            continue
        ends = [entities[poll.head].id, entities[poll.tail].id]
        if _is_undirected(poll.label, schema):
            ends.sort()
        arrow = Relation(ends[0], ends[1], poll.label)
        if poll.ayes > poll.noes or (poll.ayes == poll.noes and poll.label is None):
            agreed.append(arrow)
        elif poll.ayes == poll.noes:
            disputed.append(arrow)
    labelled_pairs = {frozenset((each.head, each.tail)) for each in agreed if each.label is not None}
    return replace(
        votes[0],
        entities=tuple(entities.values()),
        relations=tuple(
            each
            for each in agreed
            if each.label is not None or frozenset((each.head, each.tail)) not in labelled_pairs
        ),
        disputed=tuple(disputed),
        unknown=frozenset.intersection(*(vote.unknown for vote in votes)),
    )


def _entities(votes: Sequence[Document]) -> dict[Span, Entity]:
    """Each span with its commonest types. Annotators' ids differ, so spans are matched by position."""
    drawn: dict[Span, list[Entity]] = {}
    for vote in votes:
        for span, entity in {each.span: each for each in vote.entities}.items():
            drawn.setdefault(span, []).append(entity)
    entities: dict[Span, Entity] = {}
    taken: set[str] = set()
    for (start, end), versions in drawn.items():
        if 2 * len(versions) >= len(votes):
            [(types, _)] = Counter(each.types for each in versions).most_common(1)
            name = versions[0].id if versions[0].id not in taken else f"{versions[0].id}-{start}-{end}"
            taken.add(name)
            entities[start, end] = Entity(name, start, end, types[0], types[1:])
    return entities


def _arrows(vote: Document, schema: Schema) -> dict[tuple[Span, Span, str | None], None]:
    """A vote's arrows, spelt so that equal arrows compare equal."""
    spans = {each.id: each.span for each in vote.entities}
    arrows: dict[tuple[Span, Span, str | None], None] = {}
    for arrow in vote.relations:
        if arrow.head in spans and arrow.tail in spans and spans[arrow.head] != spans[arrow.tail]:
            ends = [spans[arrow.head], spans[arrow.tail]]
            if _is_undirected(arrow.label, schema):
                ends.sort()
            arrows[ends[0], ends[1], arrow.label] = None
    return arrows


def _is_undirected(label: str | None, schema: Schema) -> bool:
    return label is None or schema.relation_types[label].symmetric
