"""A small generated corpus that any learner can master."""

import random
import re

from backend.corpus.document import Document, Entity, Relation
from label_config import parse_config

CONFIG = """<View>
  <Relations>
    <Relation value="works_for" from="Person" to="Company"/>
    <Relation value="founded" from="Person" to="Company"/>
    <Relation value="based_in" from="Company" to="City"/>
    <Relation value="married_to" from="Person" to="Person" symmetric="true"/>
  </Relations>
  <Labels name="label" toName="text">
    <Label value="Person"/><Label value="Company"/><Label value="City"/>
  </Labels>
  <Text name="text" value="$text"/>
</View>"""
SCHEMA = parse_config(CONFIG)

NAMES = {
    "Person": ["Ada", "Bruno", "Chen Wei", "Dara", "Emil", "Fatima", "Goran", "Hana", "Ivo Park", "Jun"],
    "Company": ["Norvik", "Altera Foods", "Quill", "Brightmoor", "Zenda Labs", "Ostra", "Pellam", "Tavo"],
    "City": ["Oslo", "Lima", "Cape Town", "Hanoi", "Turin", "Quito", "Perth", "Accra"],
}
# A sentence, and its arrows as (head, tail, label) by the order of the entities.
PATTERNS = [
    ("{Person} works for {Company}", [(0, 1, "works_for")]),
    ("{Company} employs {Person}", [(1, 0, "works_for")]),
    ("{Person} founded {Company}", [(0, 1, "founded")]),
    ("{Person} founded and still runs {Company}", [(0, 1, "founded"), (0, 1, "works_for")]),
    ("{Company} is based in {City}", [(0, 1, "based_in")]),
    ("{Person} works for {Company}, which is based in {City}", [(0, 1, "works_for"), (1, 2, "based_in")]),
    ("{Person} is married to {Person}", [(0, 1, "married_to")]),
    ("{Person} argued with {Person}", []),
    ("{Person} complained about {Company}", []),
    ("{Company} ships nothing to {City}", []),
    ("{Person} flew to {City}", []),
]
ENDINGS = ["we hear", "a report says", "as of today", "the paper wrote", "it seems", "by all accounts"]


def marked(text, *arrows, id=1, labelled=True):
    """A document from text such as "[Ada|Person] works for [Quill|Company]". Entities are e0, e1, ..."""
    plain, entities, position = "", [], 0
    for match in re.finditer(r"\[([^|\]]+)\|([^\]]+)\]", text):
        plain += text[position : match.start()]
        entities.append(Entity(f"e{len(entities)}", len(plain), len(plain) + len(match[1]), match[2]))
        plain, position = plain + match[1], match.end()
    relations = tuple(Relation(f"e{head}", f"e{tail}", label) for head, tail, label in arrows)
    return Document(id, plain + text[position:], tuple(entities), relations, labelled)


def documents(count, seed=0):
    """Labelled documents with distinct texts, and ids from 1."""
    rng, found = random.Random(seed), {}
    while len(found) < count:
        pattern, arrows = rng.choice(PATTERNS)
        names = {kind: rng.sample(each, 2) for kind, each in NAMES.items()}
        text = re.sub(r"\{(\w+)\}", lambda slot, names=names: f"[{names[slot[1]].pop()}|{slot[1]}]", pattern)
        text += f" since {rng.randint(1950, 2020)}, {rng.choice(ENDINGS)}."
        found.setdefault(text, marked(text, *arrows, id=len(found) + 1))
    return list(found.values())
