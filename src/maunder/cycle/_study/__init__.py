"""The 1924 to 1964 study: `predictor` has its models, and `analysis` runs them."""
