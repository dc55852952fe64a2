"""Descriptors turn one similarity-normalised crop into a dense map, which is then only sampled."""
