"""Road generalisation: which roads a smaller scale keeps."""
