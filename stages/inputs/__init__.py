"""Reading and checking what comes from outside: corpora, prediction files and WordNet."""
