"""relloop's application: corpus, features, learners, the loop, and the ways to run it."""
