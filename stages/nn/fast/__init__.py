"""The only code that relies on library internals. Tests hold it to the stock libraries."""
