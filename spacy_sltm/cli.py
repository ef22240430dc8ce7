"""The spacy-sltm command."""

import typer

from .demo import demo_lines

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Labels and numbers for texts, with the topics and the words behind them."""


@app.command()
def demo() -> None:
    """Train on newsgroup posts, and show the accuracy, the topics and one explained prediction."""
    for line in demo_lines():
        typer.echo(line)
