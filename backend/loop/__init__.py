"""Labels in; a model, automatic labels, a ranking and a quality estimate out."""
