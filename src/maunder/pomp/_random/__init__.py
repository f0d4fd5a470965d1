"""Random numbers: streams, `draw`, distributions and their samplers."""
