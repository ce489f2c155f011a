"""What `tl.predict`, `tl.validate` and `tl.panel` share: the reference, and the two ways to place samples by it."""
