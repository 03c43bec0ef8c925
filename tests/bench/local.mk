BENCHMARKS += tests/bench/analysis
BENCHMARKS += tests/bench/transfer
BENCHMARKS += tests/bench/long_run
BENCHMARKS += tests/bench/redis_soak
BENCHMARKS += tests/bench/name_score
BENCHMARKS += tests/bench/paced_client
