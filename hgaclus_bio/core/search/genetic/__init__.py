"""The generation loop and its operators."""
