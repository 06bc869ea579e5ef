"""Measuring completions: on recordings, and by the benchmarks' protocols."""
