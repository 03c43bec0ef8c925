BENCHMARKS += tests/bench/analysis
