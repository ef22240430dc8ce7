from guided_topics.core.terminal import check_stop, progress_bar
from guided_topics.workbench.jobs import Job


def test_a_chance_to_stop_leaves_the_progress_as_it_is():
    def work():
        with progress_bar(3, "step", False) as bar:
            bar.update()
            check_stop()

    (job := Job("Fitting", work, str)).wait()
    assert job.progress[1].startswith("1 of 3 steps done")
