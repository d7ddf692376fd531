"""The `text` encoding: words, pairs of words and runs of characters, weighted by tf-idf."""
