"""Drive a fit on behalf of a model: passes, callbacks, progress and logs."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, cast

from gensim.models.callbacks import Callback

from gensim_drs.core.counts import with_words
from gensim_drs.core.fitting import Fit
from gensim_drs.core.settings import FitSettings
from gensim_drs.core.start.first_topics import StartSample
from gensim_drs.core.steps.hinge import check_triplets
from guided_topics.core.embeddings import check_embeddings
from guided_topics.core.randomness import draw_seed, random_state_of
from guided_topics.core.terminal import progress_bar
from guided_topics.kernels.arrays import Floats
from guided_topics.sharding.shards import Shards

from .fitted import FittedModel
from .seed_words import warn_of_rare_seeds
from .state import DrsState

logger = logging.getLogger("gensim_drs")


def fit_model(
    model: FittedModel,
    corpus: Shards,
    triplets: Any,
    embeddings: Any,
    settings: FitSettings,
    checkpoint: Any,
    sample: StartSample | None = None,
) -> None:
    """Add the corpus to the model, or after an error leave the model as it was."""
    triplets = check_triplets(triplets, corpus.size.documents)
    embeddings = _fitting_embeddings(model, embeddings, corpus.size.documents, settings)
    if not settings.passes or not settings.iterations:
        return
    if not corpus.size.entries:
        logger.warning("the corpus holds no words, so there is nothing to fit")
        return

    model.random_state = random_state_of(model.random_state)
    is_seeded = model.random_state is not random_state_of(None)
    with _undone_on_failure(model), ExitStack() as callbacks:
        state = model._checked_state()
        if corpus.num_terms > model.num_terms:
            state = with_words(state, corpus.num_terms - model.num_terms)
        fit = Fit(
            state, corpus, triplets, embeddings, list(model._seeds.values()),
            model._descriptions, settings, draw_seed(model.random_state), is_seeded, checkpoint,
            sample,
        )  # fmt: skip
        if not state.sstats.any():
            seeds, described = model._seeds, model._descriptions
            warn_of_rare_seeds(seeds, described, fit.frequencies, corpus.size.documents)
        model.num_updates += corpus.size.documents
        model.training_topics = None
        report = callbacks.enter_context(_metrics_of(model)) if model.callbacks else None

        def after_pass(number: int) -> None:
            if report or number == settings.passes - 1:
                fitted = cast(DrsState, fit.state())
                model.state, model.num_terms, model.history = fitted, corpus.num_terms, fit.history
                model.sync_state()
            if report:
                report(number)

        _run_passes(fit, after_pass, model.progress)
        model.training_topics = None if corpus.from_bag else fit.topics(model.dtype)


def _fitting_embeddings(
    model: FittedModel, embeddings: Any, num_documents: int, settings: FitSettings
) -> Floats | None:
    if model.state.sstats.any():
        embeddings = model._checked_embeddings(embeddings, num_documents)
    elif embeddings is not None:
        if settings.init != "spectral":
            raise ValueError('embeddings need init="spectral". Leave out one of the two.')
        embeddings = check_embeddings(embeddings, num_documents)
        for phrases in model._descriptions.values():
            check_embeddings(phrases, len(phrases), embeddings.shape[1], "seed_embeddings")
    elif model._descriptions:
        raise ValueError("seed_embeddings need the documents' embeddings too.")
    return embeddings


def _run_passes(fit: Fit, after_pass: Callable[[int], None], progress: bool | None) -> None:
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
def _undone_on_failure(model: FittedModel) -> Iterator[None]:
    """Put the model back after any error or Ctrl-C. A fit replaces attributes, and edits none."""
    attributes, random_state = dict(vars(model)), model.random_state.get_state(legacy=False)
    try:
        yield
    except BaseException:
        model.__dict__ = attributes
        model.random_state.set_state(random_state)
        raise


@contextmanager
def _metrics_of(model: FittedModel) -> Iterator[Callable[[int], None]]:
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
