from guided_topics.core.terminal import printable, progress_bar, watching


def test_control_codes_are_spelled_out_and_text_is_kept():
    assert printable("é 日本\x1b[2J\x9b\u202e\n") == "é 日本\\x1b[2J\\x9b\\u202e\\n"


def test_a_watcher_hears_of_hidden_bars_until_it_leaves():
    heard = []
    with watching(lambda *progress: heard.append(progress)), progress_bar(5, "fit", False) as bar:
        bar.update()
        bar.update(2)
    progress_bar(5, "fit", False).update()
    assert heard == [(0, 5, "fit"), (1, 5, "fit"), (3, 5, "fit")]
