"""The field-check list: making it, writing it, and taking the results back."""
