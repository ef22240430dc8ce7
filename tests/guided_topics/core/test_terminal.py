from guided_topics.core.terminal import printable


def test_control_codes_are_spelled_out_and_text_is_kept():
    assert printable("é 日本\x1b[2J\x9b\u202e\n") == "é 日本\\x1b[2J\\x9b\\u202e\\n"
