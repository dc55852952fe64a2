"""The fitting loop, its steps, and the confidence in a fit."""
