"""What is kept in the data folder: the SQLite database and the dataset files."""
