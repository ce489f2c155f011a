"""What a report's kernel tells the terminal."""

import logging
import warnings


def on_stderr() -> None:
    """Show each step, how files were read, and any warning, as plain lines, like the commands that need no kernel."""
    for logger in map(logging.getLogger, ("hgaclus_bio.io", "hgaclus_bio.steps")):
        logger.addHandler(logging.StreamHandler())
        logger.setLevel(logging.INFO)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
