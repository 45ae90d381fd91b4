"""Private plumbing that every folder may use: errors, files, compilation, random streams, jobs."""
