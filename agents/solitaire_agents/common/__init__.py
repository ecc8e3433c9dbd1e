"""Work over many deals: chunks, result files, local processes and Ray."""
