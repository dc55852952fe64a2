"""The result for a picture, and the tables, drawings and crops that are made of it."""
