"""Who a face is: its embeddings, their comparison, and the ids."""
