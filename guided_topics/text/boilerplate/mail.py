"""The conventions of mail: headers, greetings, quoted replies and sign-offs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import takewhile

from guided_topics import kernels

from .rules import QUOTES, SIGNATURES, Rule, blank, blanking, blanking_lines

_WROTE = r"wrote|writes|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev"
_ON, _ORIGINAL = "On|Am|Le|El|Il|Op|Em|Den", "Original|Ursprüngliche|Mensaje|Message"
_SENDER = "From|Von|De|Da|Van"
_SENT = "Sent|Gesendet|Envoyé|Enviado|Verzonden"
_HEADERS = f"{_SENT}|Date|To|Cc|Bcc|Reply-To|Datum|An|À|Para|Aan"
_SUBJECT = "Subject|Betreff|Objet|Asunto|Oggetto|Onderwerp"
_FAREWELL = (
    r"(?:(?:with )?(?:kind|kindest|best|warm|warmest) )?regards|best wishes|all the best"
    r"|(?:yours )?sincerely|yours(?: faithfully| truly)?|best|cheers|(?:many )?thanks|thank you"
    r"|thanks (?:again|in advance|(?:and|&) regards)|(?:mit )?(?:freundlichen|viele|beste) grüßen?"
    r"|(?:bien )?cordialement|saludos|un saludo|atentamente|cordiali saluti|atenciosamente"
    r"|met vriendelijke groet(?:en)?|warmly|respectfully|cordially|(?:kind |best )?rgds|br|kr|mfg"
)

# These start what a mail program puts after the message, even if an export lost the line breaks.
_EARLIER_MAIL = re.compile(
    rf"(?:\b(?:{_ON}) (?=[^\n]{{0,25}}\d{{4}}|[^\n]{{0,20}}\d[/.:]\d)"
    # Without a weekday, a time or a line break, it may be "On 3 June 2024 the bank wrote: pay".
    r"(?P<program>(?=[A-Z][a-z]{2,8}, |.{0,40}\d:\d\d))?"
    r"(?:(?! On ).){6,160}?"
    rf"\b(?:{_WROTE})(?:(?:(?<=schrieb|schreef)|(?<=skrev)) [^:\n]{{1,80}}| ?):"
    r"(?(program)|(?= *(?:\n|>|&gt;|$)))"
    rf"|-{{2,20}} ?(?:{_ORIGINAL}) [\w' ]{{1,20}}-{{2}}"
    r"|-{4} On [^\n]{6,160}? wrote ?-{3}"
    r"|(?P<forward>-{2,20} ?Forwarded [Mm]essage|Begin forwarded message:)"
    # Bold names come out between stars.
    rf"|\*{{0,2}}\b(?P<header>{_SENDER}) ?:\*{{0,2}} .{{1,300}}?"
    rf"\s\*{{0,2}}(?:(?P<sent>{_SENT})|{_SUBJECT}) ?:\*{{0,2}} "
    r"|#{2}- Please type your reply above)",
    re.S,
)
# Each match of that pattern starts at one of these, or among the dashes and stars before it.
_EARLIER_OPENINGS = kernels.active.SignFinder(
    [
        [f"{word} " for word in f"{_ON}|{_ORIGINAL}|Forwarded|Begin|##-".split("|")],
        [f"{name}{end}" for name in _SENDER.split("|") for end in (":", " :")],
    ]
)
_EARLIER_SIGNS = (
    *(f"{verb}{end}" for verb in _WROTE.split("|") for end in (":", " :")),
    *(f"{name}{end}" for name in _SENDER.split("|") for end in (":", " :")),
    *(
        " schrieb ",
        " schreef ",
        " skrev ",
        "Message--",
        "Message --",
        "message --",
        "---",
        "##-",
        "message:",
    ),
)
_SUBJECT_NAME = rf"(?:{_SUBJECT}) ?:(?: (?:Re|RE|Fwd?|FW):)*"
_without_header_lines = blanking_lines(
    # Where the line breaks were lost, the message follows the subject on the same line.
    rf" *+(?:(?:{_SENDER}|{_HEADERS}) ?: .{{0,300}}?(?:$| {_SUBJECT_NAME})|{_SUBJECT_NAME}"
    r"|-{2,20}[\w' ]{1,40}-{2,20} *$|Begin forwarded message:)"
)
_FIELD = re.compile(r"^([A-Z][\w-]{1,40}):(?: .*|$)(?:\n[ \t]+\S.*)*", re.M)
_FIELDS = re.compile(rf"\A(?:{_FIELD.pattern}\n)++(?= *\n)", re.M)
_without_marked_lines = blanking_lines(r" *+(?:>|&gt;)(?! ?\d+ ?[a-z%]).*")
_BEFORE_QUOTE = re.compile(r":(?=\s*+[>&]) *(?=\s{1,9}(?:>|&gt;))")
# Without a verb, it ends in the brackets of a mail address, which is blank by now.
_ATTRIBUTION = re.compile(
    rf"(?:^(?:On|Am|Le|Op) .{{6,160}}\n|(?<=[.!?] )(?=On )|^)(?:(?![.!?] On ).){{0,200}}?"
    rf"(?:\b(?:{_WROTE})\b.{{0,80}}|< +>): *\Z",
    re.M,
)
_QUOTED_NEXT = re.compile(r"\s*\n *(?:[>|:]|&gt;)")
_REGARDS = (
    r"(?<=[^\n]{8}[^\n ] )(?:(?:Kind|Kindest|Best|Warm) [Rr]egards|Regards,|Sincerely,"
    r"|Yours (?:sincerely|faithfully))(?![ ,]*[a-z]).{0,300}$"
)
_THANKS = r"(?<=[.!?] )(?:Thanks|Many thanks|Cheers), [A-Z]\w{1,20}(?: [A-Z][\w.]{0,20})?\s*\Z"
_DEVICE = r"(?:Sent from (?:my|Mail|Yahoo|Outlook)|Get Outlook for)\b[^\n.]{0,50}+\.?[^\S\n]*+$"
_DISCLAIMER = (
    r"(?:[A-Z]{6,20}(?: [A-Z]{4,9})?: )?(?:This|The [\w ]{1,30} this) "
    r"(?:e-?mail|message|communication)\b[^.]{0,80}\b(?:is|are|may|contains?)\b[^.]{0,40}"
    r"[Cc]onfidential(?=.{0,400}(?:intended|recipient|addressee|in error|privileged))"
    r"(?:(?!\n\s{0,9}\n).){0,2000}"
)
_SPEAKERS = (
    "Interviewer Interviewee Moderator Participant Respondent Speaker Agent Customer Visitor"
)
_SPEAKER = rf"(?:{_SPEAKERS.replace(' ', '|')})(?: ?\w{{1,2}})?:"
_GREETING = re.compile(
    r"\s*(?:Hi|Hello|Hey|Dear|Good (?:morning|afternoon|evening)|Hallo|Bonjour|Hola)"
    r"(?:(?: [\w.'/-]{1,20}){0,3} ?[,!:]|(?: [A-Z][\w.'/-]{0,20}){0,3}) *(?=\n)"
)
_SIGN_OFF = re.compile(
    r"\n *+(?=[^\n,]{2,30}+(?:,| *$))"  # a quick way past the lines that are too long
    rf"(?:--|(?i:{_FAREWELL})(?:, ?[A-Z][\w.]{{0,20}}(?: [A-Z][\w.]{{0,20}})?|[,.!])?) *$",
    re.M,
)
_WORD = re.compile(r"[^\W\d_]+")
_INITIAL = re.compile(r"([^\W\d_])[^\W\d_]*")
_LONGEST_NAME, _LONGEST_SIGNATURE = 12, 10  # in words, and in lines
_LONGEST_TITLE = 8  # in words
_MOST_HEADERS, _MOST_DASHES = 3, 20
_LONGEST_ATTRIBUTION = 460  # characters
_LONGEST_BLOCK = 2000  # characters of a header or a signature


def has_words(text: str, start: int = 0, stop: int | None = None) -> bool:
    return bool(_WORD.search(text, start, len(text) if stop is None else stop))


@lru_cache(2**12)
def is_name(line: str) -> bool:
    """Whether a line is capitalised as a name, a job title or a company is."""
    count = len(initials := _INITIAL.findall(line[:200]))
    return count <= _LONGEST_NAME and sum(map(str.isupper, initials)) >= 0.6 * count


def _without_earlier_mail(text: str) -> str:
    body = 0
    for _ in range(_MOST_HEADERS):
        starts = _earlier_mails(text, body)
        # Where the earlier mail's lines are marked, the answer may stand below them.
        start = next((s for s in starts if not _QUOTED_NEXT.match(text, s.end())), None)
        if start is None:
            break
        if not _holds_the_message(text[body : start.start()], start):
            return text[: start.start()]
        stop = start.start() + _LONGEST_BLOCK
        fields = _FIELDS.match(text, body, stop)
        body = max(start.end(), fields.end() if fields else 0)
        block = _without_fields(fields) + text[fields.end() : stop] if fields else text[:stop]
        text = _without_header_lines(block) + text[stop:]
        body = max(body, text.find("\n", body, stop))
    return text


def _earlier_mails(text: str, done: int) -> Iterator[re.Match[str]]:
    """As ``_EARLIER_MAIL.finditer``, which would try the pattern at every character."""
    for place in _EARLIER_OPENINGS.places(text):
        before = text[max(place - _MOST_DASHES - 1, done) : place]
        for start in range(max(place - len(before) + len(before.rstrip("-* ")), done), place + 1):
            if found := _EARLIER_MAIL.match(text, start):
                yield found
                done = found.end()
                break


def _holds_the_message(above: str, start: re.Match[str]) -> bool:
    """Whether a mail is passed on, or has only a title or more of its own header above it."""
    if start["forward"] or not start["header"]:
        return bool(start["forward"]) or not has_words(above)
    # A contact form writes such a header too, but has no line "Sent".
    return len(_WORD.findall(_FIELD.sub("", above))) < (1 if start["sent"] else _LONGEST_TITLE)


def _without_fields(header: re.Match[str]) -> str:
    return _FIELD.sub(lambda line: line[0] if line[1] == "Subject" else blank(line), header[0])


def _without_quoted_lines(text: str) -> str:
    """The answer may stand between them."""
    pieces, done = list[str](), 0
    for colon in _BEFORE_QUOTE.finditer(text):  # the slow pattern looks only before these
        start = max(done, colon.start() - _LONGEST_ATTRIBUTION)
        line = max(text.rfind("\n", start, colon.start()), start)
        start = max(text.rfind("\n", start, line), start)  # it has two lines at most
        if said := _ATTRIBUTION.search(text, start, colon.end()):
            pieces += [text[done : said.start()], blank(said)]
            done = said.end()
    own = _without_marked_lines("".join([*pieces, text[done:]]))
    return own if "\n" in text and has_words(own) else text


def _without_greeting(text: str) -> str:
    greeting = _GREETING.match(text)
    if greeting and has_words(text, greeting.end()):
        return blank(greeting) + text[greeting.end() :]
    return text


def _without_sign_offs(text: str) -> str:
    """A sign-off takes with it the names and titles below it."""
    pieces, done = list[str](), 0
    for sign_off in _SIGN_OFF.finditer(text):
        start, stop = sign_off.span()
        if start >= done and (pieces or has_words(text, 0, start)):
            lines = text[stop : stop + _LONGEST_BLOCK].split("\n")[1:]
            is_last = len(lines) <= _LONGEST_SIGNATURE and len(text) <= stop + _LONGEST_BLOCK
            own = lines if is_last and sign_off[0].strip() == "--" else takewhile(is_name, lines)
            stop += sum(len(line) + 1 for line in own)
            pieces += [text[done:start], " " * (stop - start)]
            done = stop
    return "".join([*pieces, text[done:]])


RULES = [
    Rule(QUOTES, _EARLIER_SIGNS, _without_earlier_mail),
    Rule(QUOTES, ("\n>", "\n >", ">>", "> ", "&gt;"), _without_quoted_lines),
    Rule(None, tuple(_SPEAKERS.split()), blanking_lines(_SPEAKER)),
    Rule(None, ("\n",), _without_greeting),
    Rule(SIGNATURES, ("\n",), _without_sign_offs),
    Rule(
        SIGNATURES,
        ("d regards", "t regards", "m regards", "Regards", "Sincerely", "Yours "),
        blanking(_REGARDS, re.M),
    ),
    Rule(SIGNATURES, ("hanks, ", "Cheers, "), blanking(_THANKS)),
    Rule(SIGNATURES, ("Sent from", "Get Outlook"), blanking(_DEVICE, re.M)),
    Rule(SIGNATURES, ("fidential",), blanking(_DISCLAIMER, re.S)),
]
