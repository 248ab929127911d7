"""Train, save, load, predict."""
