"""Documents, entities and relations, their sentences and pairs, and file formats."""
