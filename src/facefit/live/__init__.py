"""A local page that tracks the browser's camera, or a video or photo dropped on it."""
