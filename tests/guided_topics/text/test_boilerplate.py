import json
import random
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guided_topics import kernels
from guided_topics.core.messages import InputWarning
from guided_topics.text.boilerplate import Boilerplate, mail
from guided_topics.text.preparation import Preparation, TextOptions

SAID = "My parcel never came."
THINGS = [
    "parcel",
    "invoice",
    "password",
    "card",
    "refund",
    "screen",
    "order",
    "cable",
    "key",
    "lamp",
]
BODIES = [f"the {a} came without its {b}." for a in THINGS for b in THINGS if a != b]
NOTICE = "Acme is a company registered in Wales, whose office keeps every letter for six years."


def message(text):
    return " ".join(Boilerplate().messages([text])[0].split())


def learned(texts):
    return Boilerplate.learn(texts).messages(texts)


@pytest.mark.parametrize(
    "text",
    [
        "{}\n\nOn Mon, 3 Jun 2024, Helpdesk wrote:\n> Your request was logged.",
        "{} On Mon, 3 Jun 2024, Helpdesk wrote: > Your request was logged.",
        "{}\nOn Mon, Jun 3, 2024 at 9:05 AM Help <h@acme.example>\nwrote:\n\n> It was logged.",
        "Helpdesk wrote:\n> Did it come?\n{}\n>> Really?",
        "{}\nAm 03.06.2024 um 09:05 schrieb Ana Berg:\nIhre Anfrage wurde erfasst.",
        "{}\n-----Original Message-----\nFrom: Help\nSent: Monday\n\nIt was logged.",
        "{}\n____\nFrom: Help <h@acme.example>\nSent: Monday\n\nIt was logged.",
        "From: Ana\nTo: Help\nSubject: Re:\n\n{}",
        "Dear Support Team,\n\n{}\n\nKind regards,\nAna Berg\nHead of Sales | Acme\nTel: 0123",
        "Received: by a\n  for b\nDate: today\nFrom: Ana\nSubject: Re:\nLines: 1\n\n{}",
        "Hi Ana\r\n{}\r\nKind\xa0regards\r\nAna Berg\r\n",
        "---------- Forwarded message ---------\nFrom: Ana\nDate: Monday\nSubject:\n\n{}",
        "{}\n-- \nana, who makes lamps",
        "{}\n\nBR,\nAna Berg\nAcme",
        "{}\n\n*From:* Help\n*Sent:* Monday\n*To:* Ana\n\nIt was logged.",
        "{}\n---- On Mon, 03 Jun 2024 09:05 Help wrote ----\nIt was logged.",
        "{}\n2024-06-03 9:05 GMT+01:00 Help <h@acme.example>:\n> It was logged.",
        "From: Ana Berg To: Help Subject: Re: {}",
        "{} Best regards, Ana Berg, Acme Ltd",
        "{} Sent from my iPhone",
        "{} Sent from my phone. ",
        "{}\r\nGet Outlook for iOS.\r\n",
        "{}\nThis email is confidential, and is meant for the intended\nrecipient alone.",
        "<style>p.Body {{margin:0cm; font-family:Calibri}}</style>{}",
        "<html><head><title>x</title></head><p>{}</p><blockquote>Logged.</blockquote></html>",
        "<!--[if mso]>x<![endif]-->{}<script>track()</script>",
        "p.MsoNormal, li.MsoNormal {{margin:0cm; font-size:11.0pt;}} {}",
        "{} HTTPS://A.EXAMPLE/x ftp://a/b mailto:a josé@correo.example help.acme.co.uk/a bit.ly/x",
        "@acme_help {} C:\\Users\\ana\\a.txt 12 High Street, Leeds LS1 4AB",
        "[NAME] {{{{ticket.id}}}} {} [Name redacted] <PERSON> XX/XX/XXXX [image: logo.png] %FNAME%",
    ],
)
def test_what_has_a_known_form_is_set_aside(text):
    assert message(text.format(SAID)).strip("_ ") == SAID


@pytest.mark.parametrize(
    "text",
    [
        ">5 hours in the queue\n> 2 days for a bed",
        "Thanks",
        "Thank you\nthe parking was bad",
        "Kind regards to all the nurses, with regards to my stay",
        "On 3 June 2024 I wrote to you and heard nothing: why?",
        "How to put a <div> or a <script> in asp.net/c# and socket.io [SQL]",
        "It is absurd. On 3 June 2024 the bank wrote: pay at once",
        "My ticket From: Leeds To: York Date: today was refused",
        "Sent from the ward to the lounge",
        "It was 50% off, then 20% more",
    ],
)
def test_what_only_looks_like_it_stays(text):
    assert Boilerplate().messages([text]) == [text]


@pytest.mark.parametrize("between", ["\n", " "], ids=["lines", "no line breaks"])
def test_what_many_different_texts_share_is_set_aside(between):
    endings = [f"{NOTICE} Ref {{}}", "Acme Support Team | Leeds Office", f"{NOTICE[::-1].title()}"]
    banner = "This mail came from outside the company, so do not open its links or files."
    texts = [between.join([banner, b, endings[n % 3].format(n)]) for n, b in enumerate(BODIES)]
    assert learned(texts) == BODIES


def test_a_shorter_sentence_is_set_aside_if_it_ends_a_tenth_of_the_texts():
    assert (
        learned([f"{body} Please think of the trees before printing." for body in BODIES]) == BODIES
    )


def test_a_mail_that_is_passed_on_stays():
    text = f"See below\n--- Forwarded message ---\nFrom: Ana\nSubject: Late\n\n{SAID}"
    assert message(text) == f"See below Late {SAID}"
    text = f"New message from the form\nFrom: Ana\nSubject: Late\n{SAID}"
    assert message(text) == f"New message from the form Late {SAID}"


def test_texts_may_be_numpy_strings():
    assert learned(np.array([f"{body}\n{NOTICE}\n> Why?" for body in BODIES])) == BODIES


def test_names_among_shared_lines_go_with_them():
    texts = [f"{body}\n{body[4:12].title()} Berg\nlamps for every room" for body in BODIES]
    assert learned(texts) == BODIES


@pytest.mark.parametrize(
    "texts",
    [
        ["Too expensive"] * 200 + BODIES,
        [f"Too expensive\n{body}" for body in BODIES[:40]] + BODIES[40:],
        [f"{body}\nToo expensive" for body in BODIES] + ["Too expensive"] * 30,
        [f"{body}\nRating: {n % 10} out of 10" for n, body in enumerate(BODIES)],
        [f"{body} What should I do now?" for body in BODIES],
        ["\n".join(random.Random(seed).sample(BODIES[:8], 3)) for seed in range(100)],
    ],
    ids=[
        "alone",
        "as a title",
        "alone and last",
        "a score",
        "a short sentence",
        "picked from a list",
    ],
)
def test_real_answers_that_repeat_stay(texts):
    assert learned(texts) == texts


def test_a_few_messages_that_repeat_are_told_from_their_signatures():
    texts = [f"{body}\nlamps by {maker}" for body in BODIES[:12] for maker in "abc"] * 5
    assert set(learned(texts)) == set(BODIES[:12])


def test_a_preparation_says_what_it_set_aside_and_stores_none_of_it():
    texts = [f"{body}\n{NOTICE}" for body in BODIES]
    with pytest.warns(InputWarning, match="^Set aside signatures or disclaimers in 90 texts.*$"):
        preparation, counts = Preparation.learn(texts, TextOptions())
    saved = json.dumps(preparation.to_json())
    assert "wales" not in saved.lower()
    assert (Preparation.from_json(json.loads(saved)).counts(texts) != counts).nnz == 0
    assert preparation.restricted(BODIES)[0].splitter.boilerplate == Boilerplate()
    assert "wales" in Preparation.learn(texts, TextOptions(keep_boilerplate=True))[0].vocabulary


PIECES = ["a", "B ", "\n", "> ", "<br>", "On 1/2 x wrote:", "Thanks,", "--", "@", "é字", "<", "["]


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_masking_only_overwrites_with_spaces(text):
    pairs = zip(text, Boilerplate().masked(text), strict=True)
    assert all(new == old or new.isspace() for old, new in pairs)


@settings(max_examples=100, derandomize=True)
@given(
    st.lists(st.lists(st.text("abá\n", min_size=1, max_size=4)), max_size=64),
    st.text("abá字\n"),
    st.integers(0, 40),
    st.integers(0, 40),
)
def test_signs_are_found_as_in_finds_them(groups, text, before, after):
    text = "x" * before + text + "x" * after
    finder, signs = kernels.active.SignFinder(groups), {sign for own in groups for sign in own}
    has = [any(sign in text + "\n" * (len(sign) > 1) for sign in own) for own in groups]
    assert finder.of(text) == sum(h << at for at, h in enumerate(has))
    starts = [[at for at in range(end) if text[at:end] in signs] for end in range(len(text) + 1)]
    assert finder.places(text) == [own[0] for own in starts if own]


@settings(max_examples=200, derandomize=True)
@given(st.text("aZ@[`{1_é½٣字😀 \n\x1c\xa0\u2003"))
def test_the_kernels_for_spaces_and_letters_agree_with_python(text):
    words = text.split()
    assert kernels.active.single_spaced(text) == " ".join(words)
    lines = "\n".join(filter(None, map(str.strip, text.split("\n"))))
    assert kernels.active.closed_up(text) == re.sub("  +", " ", lines)
    outer = "".join(words if len(words) <= 4 else words[:2] + words[-2:])
    assert kernels.active.outer_letters(text, 2) == re.sub(r"[\W\d_]", "", outer)


OPENINGS = [
    "On Mon, 3 June 2024 ", "Ann wrote:", "Den 3/6 ", "-" * 19, "--", "*", " ", "\n", "x",
    "De :** ", "Sent: ", "Original Message--", "Forwarded message", "Begin forwarded message:",
    "From: Ann ", "wrote ---", "##- Please type your reply above",
]  # fmt: skip


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from(OPENINGS), min_size=4).map("".join), st.integers(0, 9))
def test_earlier_mail_is_found_wherever_its_pattern_matches(text, start):
    expected = [found.span() for found in mail._EARLIER_MAIL.finditer(text, start)]
    assert [found.span() for found in mail._earlier_mails(text, start)] == expected
