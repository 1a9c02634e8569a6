"""Results as files: CSV, LaTeX, PDF and PNG. Text from the data stays text in each."""
