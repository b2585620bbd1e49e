"""Relation classifiers behind one interface, and the entity tagger."""
