"""What the neural systems share."""
