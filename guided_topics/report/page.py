"""Views, and the page that holds them. Everything that a template prints is escaped."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from guided_topics.core.messages import counted
from guided_topics.core.terminal import printable
from guided_topics.files.reader import PathLike
from guided_topics.storage.staging import staged_file

# Right-to-left texts often carry these codes. The page sets each text's direction itself.
_NO_DIRECTIONS = dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)])


@dataclass(frozen=True)
class View:
    """One section of a report. A notebook shows it on its own."""

    name: str
    title: str
    body: Markup

    @classmethod
    def of(cls, name: str, title: str, **content: Any) -> "View":
        """Fill the template of this name."""
        return cls(name, title, Markup(_render(name, **content)))

    def __repr__(self) -> str:
        return f"<View {self.name}>"

    def _repr_html_(self) -> str:
        return _render("fragment", views=[self], report=None)


class Report(Mapping[str, View]):
    """Views by name. A notebook shows the whole, or ``report["map"]`` alone."""

    def __init__(
        self, title: str, summary: str, figures: Mapping[str, str], views: Iterable[View | None]
    ) -> None:
        self.title, self.summary, self.figures = title, summary, figures
        self._views = {view.name: view for view in views if view}

    def __getitem__(self, name: str) -> View:
        return self._views[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._views)

    def __len__(self) -> int:
        return len(self._views)

    def __repr__(self) -> str:
        return f"<Report with the views {', '.join(self)}>"

    def html(self) -> str:
        return _render("page", views=self.values(), report=self)

    def save(self, path: PathLike) -> None:
        with staged_file(Path(path)) as stage:
            stage.write_text(self.html(), "utf-8")

    def _repr_html_(self) -> str:
        return _render("fragment", views=self.values(), report=self)


def percent(share: float) -> str:
    """With a decimal only where the share is so near an end that it matters."""
    if 0.999 < share < 1:
        return ">99.9%"
    return f"{share:.1%}" if 0 < share < 0.0995 or 0.99 < share < 1 else f"{share:.0%}"


def _render(template: str, **content: Any) -> str:
    return environment().get_template(f"{template}.html").render(content)


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    made.filters.update(percent=percent, counted=counted, thousands="{:,}".format)
    return made


def _shown(value: Any) -> Any:
    if isinstance(value, float):
        return round(value, 2)
    if type(value) is str and not value.replace("\xa0", " ").isprintable():
        return printable(value.translate(_NO_DIRECTIONS))
    return value
