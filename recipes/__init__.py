"""Recipes for the bundled networks. They need PyTorch; facefit itself never imports them."""
