"""A core in which each word of the model serves several input vectors at once."""
