"""What the documents choose to say, from the results of other methods."""
