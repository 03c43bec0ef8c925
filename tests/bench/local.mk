BENCHMARKS += tests/bench/analysis
BENCHMARKS += tests/bench/transfer
