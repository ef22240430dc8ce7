import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from guided_topics.text.masking import Masker, masked

USUAL = [f"The NHS ward {n} is green, long and brilliant, said my GP John." for n in range(9)]


PIECES = ["Dr ", "A. ", "John", "Okonkwo", "ward", " ", ".", "@", "12345", "K12", "é", "May ", "3"]


@settings(max_examples=200, derandomize=True)
@given(st.lists(st.sampled_from(PIECES)))
def test_the_quick_check_agrees_with_masking(pieces):
    text, masker = "".join(pieces), Masker.of(USUAL)
    assert masker.changes(text) == (masker.mask(text) != text)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Nurse Okonkwo-Smith's manner", "Nurse [name]'s manner"),
        ("John came, as did John Okonkwo", "John came, as did [name]"),
        ("Okonkwo was rude", "[name] was rude"),
        ("thanks to Priya Green, and to Mr. Long", "thanks to [name], and to Mr. [name]"),
        ("Dr A. Green and Mr J R Long", "Dr [name] and Mr [name]"),
        ("I saw dr patel and MRS OKAFOR", "I saw dr [name] and MRS [name]"),
        ("ask O'Brien or Ørjan or Иванов", "ask [name] or [name] or [name]"),
        ("护士Okonkwo的电话13812345678", "护士[name]的电话[number]"),
        ("mail j.doe+x@example.org or @j_doe", "mail [address] or [address]"),
        ("see https://example.org/a?b or example.com/me", "see [address] or [address]"),
        ("at 14 High Street, NE1 4LP", "at [address], [address]"),
        ("at 12a acacia avenue, sw1a1aa", "at [address], [address]"),
        ("in K1A 0B1, 1012 AB or 90210", "in [address], [address] or [number]"),
        ("call +44 (0)191 496-0134 or (555) 010 0199", "call [number] or [number]"),
        ("card 4111-1111-1111-1111, ending 4821", "card [number], ending [number]"),
        ("ref AB123456C, bed K12, id 123-45-6789", "ref [number], bed [number], id [number]"),
        ("born 3/4/65, or 12th March 1965", "born [number], or [number]"),
    ],
)
def test_what_could_identify_a_person_is_masked(text, expected):
    assert masked([*USUAL, text])[-1] == expected


@pytest.mark.parametrize(
    "text",
    [
        "Brilliant nurse. Long wait on Monday for my GP, but THE WARD is GREEN.",
        "I rang 111 at 10.30 or 10am, for the 3rd time in 2021, and waited 10-15 minutes.",
        "a 2 hour drive cost £1,200",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert masked([*USUAL, text]) == [*USUAL, text]


def test_a_name_stays_masked_when_it_is_repeated_or_written_otherwise():
    assert set(masked(["we met Priya"] * 50)) == {"we met [name]"}
    texts = [f"Nurse Okonkwo came {n} times" for n in range(50)] + ["okonkwo, or Okonkwo"]
    assert "konkwo" not in " ".join(masked(texts))
    assert masked(["we met Priya", "priya came"])[1] == "[name] came"


@given(st.text("aB1 .@-'/\n(é的"))
def test_masks_are_in_order_and_never_overlap(text):
    ends = [end for span in Masker.of([text]).spans(text) for end in span[:2]]
    assert ends == sorted(ends)
