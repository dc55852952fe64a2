"""How good the optional measures are."""
