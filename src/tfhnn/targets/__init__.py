"""What is predicted: its encoding, loss, baseline and metrics."""
