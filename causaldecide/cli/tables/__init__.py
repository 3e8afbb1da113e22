"""Reading and writing users' files, in parts where the format allows."""
