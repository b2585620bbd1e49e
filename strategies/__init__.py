"""What to label next: arrays in, an order out. Knows no text, model or server."""

NAMES = (
    "auto",
    "random",
    "least-confidence",
    "margin",
    "entropy",
    "diversity",
    "representative",
    "fused",
    "layered",
    "badge",
    "co-testing",
)
