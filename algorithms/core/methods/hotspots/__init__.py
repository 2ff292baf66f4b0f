"""Where and when the crime is: hot places, streets, hours and concentration."""
