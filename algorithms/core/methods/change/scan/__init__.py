"""The scan statistic: cylinders of space and time, scored by their likelihood ratio against random replicates."""
