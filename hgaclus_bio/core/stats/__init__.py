"""The kernels of statistical tests."""
