"""Steps through one launch, forwards and backwards. It knows nothing of any protocol."""
