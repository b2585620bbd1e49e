"""Work on files: train, extract, evaluate and simulate."""
