"""Bayes factors in words."""

# The least log Bayes factor for each word, after Kass and Raftery (1995).
_SCALE = ((5.0, "very strong"), (3.0, "strong"), (1.0, "positive"))


def describe_bayes_factor(log_factor: float, se: float, model: str, rival: str) -> str:
    """What the log Bayes factor of `model` over `rival` says, beyond two standard errors."""
    for least, strength in _SCALE:
        if abs(log_factor) - 2 * se >= least:
            return f"{strength} evidence for {model if log_factor > 0 else rival}"
    return f"the data do not choose between {model} and {rival}"
