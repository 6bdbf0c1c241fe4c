"""What every selector shares: its checked input, batches, threads and gaps."""
