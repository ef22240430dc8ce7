from .cli import app

app(prog_name="gensim-drs")
