"""A local page that tracks the browser's camera, or a video dropped on it."""
