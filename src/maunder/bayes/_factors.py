"""Bayes factors in words."""

# The least log Bayes factor for each word, after Kass and Raftery (1995).
_SCALE = ((5.0, "very strong"), (3.0, "strong"), (1.0, "positive"))


def describe_bayes_factor(log_factor: float, se: float, model: str, rival: str) -> str:
    """Put a Bayes factor into words, on the scale of Kass and Raftery (1995).

    Args:
        log_factor: The log Bayes factor of `model` over `rival`.
        se: Its standard error. Only what lies beyond two of these counts.
        model: The name of the model that a positive `log_factor` favours.
        rival: The name of the other.

    Returns:
        A phrase such as "strong evidence for two-peaks".
    """
    for least, strength in _SCALE:
        if abs(log_factor) - 2 * se >= least:
            return f"{strength} evidence for {model if log_factor > 0 else rival}"
    return f"the data do not choose between {model} and {rival}"
