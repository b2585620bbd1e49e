"""What a learner sees of a pair: the frozen encoder's vectors and lexical features."""
