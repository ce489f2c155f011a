"""What every kernel runs on: compilation, vector instructions, threads, memory and random numbers."""
