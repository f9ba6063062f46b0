"""The bureau's own documents, and searching them in both languages."""
