"""Stock learners on the benchmark's tasks."""
