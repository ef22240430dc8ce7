"""Matter that shows by its form alone: style sheets, addresses and placeholders.

Every repeat that can fail is bounded, or a long text could be scanned once for each character.
"""

import re

import regex

from .rules import (
    ADDRESSES,
    MARKUP,
    PLACEHOLDERS,
    QUOTES,
    Rule,
    blank,
    blanking,
    line_break,
    local_rule,
)

# An export may cut a text off before the closing tag. A mere mention has no code after it.
_CODE = (
    r"<(style|script|head)\b[^<>]{0,200}>(?=[^<]{0,160}[{=]|\s{0,80}<|[^<]{0,400}</\1)"
    r".*?(?:</\1>|\Z)|<!--.*?(?:-->|\Z)"
)
_LINE_BREAK = re.compile(r"<(?:br|hr|/p|/div|/tr|/li|/h\d)\b[^<>]{0,100}>", re.I)
_TAG = re.compile(r"</?[a-zA-Z][a-zA-Z0-9:]{0,15}(?:\s[^<>]{0,2000})?/?>")
_DECLARATION = r"\s{0,40}[a-z-]{3,40}\s?:[^{};]{1,200}"
_STYLES = "font|margin|padding|color|size|width|border|display|mso-|text-"
_STYLE_OPENING = rf"\{{(?=[^{{}}]{{0,400}}(?:{_STYLES}))"
_STYLE_RULE = re.compile(
    r"(?<!\S)(?:[\w.#@:*-]{1,40}, ?){0,9}(?:@page |@media )?[\w.#@:*-]{1,40}\s{0,9}"
    rf"{_STYLE_OPENING}{_DECLARATION}(?:;{_DECLARATION}){{0,40}};?\s{{0,40}}\}}"
)
_FIELD = (
    r"[\[<{](?:[a-z]{1,12}[ _]){0,3}(?:name|redacted|removed|deleted|omitted|e-?mail|phone|address"
    r"|date|url|link|person|location|org|organi[sz]ation|number|external|image|photo|attachment"
    r"|inaudible|illegible|unreadable|crosstalk|laughs|laughter)(?:[ _][a-z\d]{1,12}){0,2}[\]>}]"
)
_TEMPLATE_FIELD = r"\{\{[\w .|-]{1,60}\}\}|\$\{[\w.]{1,60}\}|\[(?:cid|image):[^\[\]]{0,200}\]"
# An address ends at an ideograph, since no space need follow it there.
_REST = r"[^\s<>\"\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]"
_LINK = rf"(?i:(?<![a-z])(?:[a-z]{{2,9}}://|www\.|mailto:)){_REST}+"
_WINDOWS_PATH = rf"(?<!\S)(?:[A-Z]:|\\)\\\w{_REST}+"
_NAME = r"[\p{Latin}\p{Cyrillic}\p{Greek}\d_%+.'-]"
_MAILBOX_OR_HANDLE = regex.compile(
    rf"(?<!{_NAME})(?:{_NAME}{{1,64}}+@{_NAME}{{1,200}}\w|@[A-Za-z]\w{{2,30}})"
)
# Other endings are also those of names such as asp.net and socket.io, and so need a path.
_DOMAINS = ("com", "org", "gov", "edu", "uk")
_WITH_PATH = ("net", "io", "ly", "co", "me", "be", "gl", "de", "fr", "nl", "es", "eu", "info")
_HOST = (
    r"(?<![\w.-])(?:[\w-]{1,63}\.){1,5}"
    rf"(?:(?:{'|'.join(_DOMAINS)})\b|(?<!(?i:asp)\.)(?:{'|'.join(_WITH_PATH)})(?=/\w))"
    rf"(?:[./]\w{_REST}*)?"
)
_STREETS = "Street St Road Rd Avenue Ave Lane Drive Boulevard Blvd Way Close Square Place"
_STREET = (
    r"\d(?<!\w\d)\d{0,4}[A-Za-z]?,? (?:[A-Z][\w']{0,20} ){1,3}"
    rf"(?:{_STREETS.replace(' ', '|')})\b"
    r"(?:\.?,(?: [A-Z][a-z]{1,20}){1,2}(?=[,.]|$| [A-Z\d]{2})){0,3}"
    r"(?:,? [A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b|,? [A-Z]{2} \d{5}\b)?"
)


def _without_tags(text: str) -> str:
    """A lone tag stays, since the text may be about it."""
    text, breaks = _LINE_BREAK.subn(line_break, text)
    return _TAG.sub(blank, text) if breaks or "</" in text else text


def _without_style_rules(text: str) -> str:
    """The whole pattern would be tried at every word, so its start is looked for first."""
    return _STYLE_RULE.sub(blank, text) if re.search(_STYLE_OPENING, text) else text


RULES = [
    Rule(None, ("\n",), lambda text: text.replace("\r", " ").replace("\xa0", " ")),
    Rule(MARKUP, ("<s", "<S", "<h", "<H", "<!-"), blanking(_CODE, re.I | re.S)),
    Rule(QUOTES, ("</blockquote",), blanking(r"<blockquote.*(?:</blockquote>|\Z)", re.S)),
    Rule(None, ("<",), _without_tags),
    Rule(None, ("&nbsp;",), blanking("&nbsp;")),
    Rule(MARKUP, ("{",), _without_style_rules),
    Rule(PLACEHOLDERS, ("{{", "${", "[cid:", "[image:"), blanking(_TEMPLATE_FIELD)),
    local_rule(PLACEHOLDERS, ("[", "<", "{"), re.compile(_FIELD, re.I), "\n"),
    Rule(PLACEHOLDERS, ("XXX", "XX/", "xxx"), blanking(r"\b(?:XX+(?:/[X\d]{2,4})+|XXX+|xxx+)\b")),
    local_rule(PLACEHOLDERS, ("%", "*|"), re.compile(r"%%?[A-Za-z_]{4,30}%%?|\*\|\w{1,30}\|\*")),
    Rule(ADDRESSES, ("://", "www.", "WWW.", "mailto:"), blanking(_LINK)),
    Rule(ADDRESSES, (":\\", "\\\\"), blanking(_WINDOWS_PATH)),
    local_rule(ADDRESSES, ("@",), _MAILBOX_OR_HANDLE),
    local_rule(
        ADDRESSES,
        (*(f".{end}" for end in _DOMAINS), *(f".{end}/" for end in _WITH_PATH)),
        re.compile(_HOST),
    ),
    Rule(
        ADDRESSES,
        tuple(f" {street}{end}" for street in _STREETS.split() for end in " ,.\n"),
        blanking(_STREET, re.M),
    ),
]
