"""Several annotations of one task, merged by majority."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from backend.corpus.document import Document, Entity, Relation, Span
from label_config import Schema


def consensus(votes: Sequence[Document], schema: Schema) -> Document:
    """What most of the annotations say. An arrow on which they are tied is `disputed`.

    An annotation abstains on the relations in its `unknown`, and on a pair that it gave an arrow with
    no label. A span that half of them drew stays, so that its arrows can be disputed.
    """
    if len(votes) == 1:
        return votes[0]
    entities = _entities(votes)
    ballots = [_arrows(vote, entities, schema) for vote in votes]
    agreed, disputed = [], []
    for arrow in dict.fromkeys(arrow for ballot in ballots for arrow in ballot):
        unlabelled = Relation(min(arrow.head, arrow.tail), max(arrow.head, arrow.tail), None)
        ayes = sum(arrow in ballot for ballot in ballots)
        noes = sum(
            arrow not in ballot and unlabelled not in ballot and arrow.label not in vote.unknown
            for vote, ballot in zip(votes, ballots, strict=True)
        )
        if ayes > noes or (ayes == noes and arrow.label is None):
            agreed.append(arrow)
        elif ayes == noes:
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


def _arrows(vote: Document, entities: dict[Span, Entity], schema: Schema) -> dict[Relation, None]:
    """A vote's arrows between the merged entities, spelt so that equal arrows compare equal."""
    names = {each.id: entities[each.span].id for each in vote.entities if each.span in entities}
    arrows: dict[Relation, None] = {}
    for arrow in vote.relations:
        if arrow.head in names and arrow.tail in names and names[arrow.head] != names[arrow.tail]:
            ends = [names[arrow.head], names[arrow.tail]]
            if arrow.label is None or schema.relation_types[arrow.label].symmetric:
                ends.sort()
            arrows[Relation(ends[0], ends[1], arrow.label)] = None
    return arrows
