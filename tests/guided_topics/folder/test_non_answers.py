import pytest

from guided_topics.folder.non_answers import find_non_answers, read_non_answers

USUAL = read_non_answers(None, "en,es", None)


@pytest.mark.parametrize(
    "text",
    [
        "None at this time",
        "No comments, thanks",
        "Sorry, I have nothing further to add at the moment.",
        "No, not that I can think of",
        "[deleted]",
        "<Media omitted>",
        "_No response_",
        "(no subject)",
        "[Not provided]",
        "No additional feedback",
        "The user didn't write a review, and has left just a rating.",
        "#NAME?",
        "Sin comentarios",
    ],
)
def test_polite_refusals_and_what_tools_write_say_nothing(text):
    assert find_non_answers([text], USUAL).all()


@pytest.mark.parametrize(
    "text",
    [
        *("Thanks", "No data", "Nothing works", "No reply so far", "None of the staff came"),
        *("(no parking)", "[not happy]", "*not good*", "(nurse missing)"),
    ],
)
def test_short_real_answers_say_something(text):
    assert not find_non_answers([text], USUAL).any()


def test_a_saved_or_given_list_is_taken_literally():
    assert find_non_answers(["None!", "None, thanks"], ["none"]).tolist() == [True, False]
