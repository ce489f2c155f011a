"""What a report's kernel tells the terminal."""

import logging
import warnings


def on_stderr() -> None:
    """Show how files were read, and any warning, as plain lines, like the commands that need no kernel."""
    reader = logging.getLogger("hgaclus_bio.io")
    reader.addHandler(logging.StreamHandler())
    reader.setLevel(logging.INFO)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
