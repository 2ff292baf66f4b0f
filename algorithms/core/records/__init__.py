"""What the values in an agency's records mean: dates, addresses, repeats, coverage and offences."""
