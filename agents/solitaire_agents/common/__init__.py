"""What evaluation, solving and training share: result files, parallel jobs, signals, and the records of runs."""
