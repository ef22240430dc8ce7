# Each document's nearest neighbours by the words that they share.
