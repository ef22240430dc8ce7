"""The gensim-drs command."""

import typer

from .demo import demo_lines

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Topic models that learn from "document a is more like b than like c"."""


@app.command()
def demo() -> None:
    """Fit news items with people's similarity ratings, and show what the ratings add."""
    for line in demo_lines():
        typer.echo(line)
