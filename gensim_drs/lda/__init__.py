"""The gensim adapter: `DrsLdaModel`, its state and its storage."""
