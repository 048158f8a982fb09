"""The benchmarks. Each group of rows is a module whose docstring gives its method."""
