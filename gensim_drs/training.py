"""Drive a fit on behalf of a model: passes, callbacks, progress and logs."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from gensim.models.callbacks import Callback

from guided_topics.terminal import progress_bar

from .fitting import Fit

logger = logging.getLogger("gensim_drs")


def run_passes(fit: Fit, after_pass: Callable[[int], None], progress: bool | None) -> None:
    """After a plateau the remaining passes are empty, so callbacks still hear of each one."""
    passes, iterations = fit.settings.passes, fit.settings.iterations
    eval_every = fit.settings.eval_every
    with progress_bar(passes * iterations, "round", progress) as bar:
        bar.update(len(fit.history))  # from a checkpoint
        for number in range(max(len(fit.history) - 1, 0) // iterations, passes):
            while len(fit.history) < (number + 1) * iterations and not fit.on_plateau():
                status = _describe(fit.run_round())
                bar.set_postfix_str(status, refresh=False)
                bar.update()
                if eval_every and len(fit.history) % eval_every == 0:
                    logger.info("round %d: %s", len(fit.history), status)
            after_pass(number)
        bar.total = bar.n
    logger.info("stopped after %d rounds: %s", len(fit.history), _describe(fit.history[-1]))


def _describe(entry: dict[str, Any]) -> str:
    status = f"objective {entry['objective']:.3f}"
    if entry["satisfied"] is not None:
        status += f", {entry['satisfied']:.1%} of triplets satisfied"
    return status


@contextmanager
def undone_on_failure(model: Any) -> Iterator[None]:
    """Put the model back after any error or Ctrl-C. A fit replaces attributes, and edits none."""
    attributes, random_state = dict(vars(model)), model.random_state.get_state(legacy=False)
    try:
        yield
    except BaseException:
        model.__dict__ = attributes
        model.random_state.set_state(random_state)
        raise


@contextmanager
def metrics_of(model: Any) -> Iterator[Callable[[int], None]]:
    """Yield a function to call after each pass, which fills ``model.metrics``."""
    metrics = model.callbacks
    # gensim copies the model each pass, and the metrics hold corpora and the previous copy.
    model.callbacks = None
    model.metrics = defaultdict(list)
    callback = Callback(metrics)

    def after_pass(number: int) -> None:
        for title, value in callback.on_epoch_end(number).items():
            model.metrics[title].append(value)

    try:
        callback.set_model(model)
        yield after_pass
    finally:
        model.callbacks = metrics
        for metric in metrics:
            for name in vars(metric).keys() & {"model", "other_model"}:
                setattr(metric, name, None)
