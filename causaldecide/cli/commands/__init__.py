"""A file per command. Each imports the package's heavy parts only when it runs."""
