"""Our speed beside the authors' recipe and the stock libraries."""
