"""Runs systems and models side by side, on the same enrolments and the same test tokens."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from samevoice.corpus.manifests import Corpus, recordings_of
from samevoice.corpus.recording import Recording
from samevoice.errors import ModelError
from samevoice.evaluation.bootstrap import Bootstrap
from samevoice.evaluation.duplicates import duplicate_speakers
from samevoice.evaluation.leaks import check_background
from samevoice.evaluation.measures import Measurer
from samevoice.evaluation.plan import make_plan
from samevoice.evaluation.protocol import UNLABELLED, Protocol
from samevoice.evaluation.representing import Represented, cached_model, represent_plan
from samevoice.evaluation.results import Evaluation
from samevoice.evaluation.scoring import score_split
from samevoice.models.loading import ModelLike, load_model
from samevoice.models.model import Model
from samevoice.models.training import train_model, train_models
from samevoice.progress import track
from samevoice.systems import system_class
from samevoice.systems.base import Options
from samevoice.systems.lid_norm import LidNorm
from samevoice.systems.pr_norm import PrNorm

_OWN_BACKGROUND = (
    "With no background, systems were trained on the enrolment audio of the speakers under test. No test "
    "audio was used, but the voices were known, which flatters any system that learns from its background."
)


def evaluate(
    corpus: Corpus,
    systems: Sequence[str] | Mapping[str, Model] = (),
    models: Sequence[ModelLike] | Mapping[str, ModelLike] = (),
    *,
    background: Corpus | None = None,
    options: Options | None = None,
    protocol: Protocol | None = None,
) -> Evaluation:
    """Measure `systems` and `models`; a mapping gives each the name that it has in the results.

    Systems given by name are trained on `background` with `options`. Every system then has its weights, if
    it has any, tuned on development tokens. Models are measured as they are.
    """
    protocol = protocol or Protocol()
    methods = (
        [type(one.system) for one in systems.values()]
        if isinstance(systems, Mapping)
        else list(map(system_class, systems))
    )
    recordings = recordings_of(corpus)
    others = None if background is None else recordings_of(background)
    if others is not None:
        check_background(others, recordings)
    ready = _loaded(models)
    if clash := ready.keys() & set(systems):
        raise ModelError(f"{clash.pop()} is the name of both a system and a model")
    if not systems and not ready:
        raise ModelError("there is nothing to evaluate: give a system or a model")
    methods += [type(one.system) for one in ready.values()]
    if protocol.true_languages and not any(issubclass(one, LidNorm | PrNorm) for one in methods):
        raise ModelError("only lid-norm and pr-norm can use the true languages of the tests")

    plan = make_plan(recordings, protocol)
    notes = list(plan.notes)
    if isinstance(systems, Mapping):
        trained = dict(systems)
    elif others is not None:
        trained = train_models(systems, others, options)
    else:
        notes += [_OWN_BACKGROUND] if systems else []
        trained = {name: _from_enrolment(name, plan.enrolment_audio, options, notes) for name in systems}
    everyone = {name: _for_languages(model, plan.languages) for name, model in trained.items()} | ready
    sample = plan.tests[0].speech()
    cached_models = [cached_model(model, sample, plan.tests[0].language) for model in everyone.values()]
    represent_all = cache(partial(represent_plan, cached_models, plan, protocol.condition))

    def represented(index: int) -> Represented:
        return represent_all()[index]

    tested = {token.speaker for token in plan.tests}
    splits = [split for split, enrolled in plan.enrolments.items() if tested & enrolled.keys()]
    bootstrap = Bootstrap(len(plan.speakers), protocol.resamples, protocol.seed)
    evaluation = Evaluation(protocol, plan, everyone, [], {}, {}, notes)
    for index, (name, model) in enumerate(everyone.items()):
        score = partial(
            score_split, cached_models[index], partial(represented, index), plan, tune=name in trained
        )
        scored = evaluation.scored[name] = [score(split, protocol) for split in splits]
        measurer = Measurer(plan, bootstrap, protocol.prior, calibrated=model.calibration is not None)
        for one in track(scored, "Resampling speakers", len(scored)):
            evaluation.results.extend(measurer.results(name, one))
        evaluation.summaries[name] = measurer.summary(scored)
    if judges := [name for name, model in everyone.items() if model.calibration]:
        judge = min(judges, key=lambda name: evaluation.summaries[name]["cllr"].value)
        evaluation.same_people.extend(
            duplicate_speakers(plan.speakers, evaluation.scored[judge], everyone[judge])
        )
        notes += [f"{one}, by {judge}. Their trials count as impostors'." for one in evaluation.same_people]
    return evaluation


def _for_languages(model: Model, languages: set[str]) -> Model:
    """PR-norm does without the recognisers of languages that nobody speaks."""
    if isinstance(model.system, PrNorm) and UNLABELLED not in languages:
        return replace(model, system=model.system.limited_to(languages))
    return model


def _from_enrolment(system: str, audio: list[Recording], options: Options | None, notes: list[str]) -> Model:
    """Enrolment audio may be too little to calibrate on, and accuracy and EER do without."""
    try:
        return train_model(system, audio, options)
    except ModelError as error:
        model = Model(system, system_class(system).train(audio, options or Options()), None)
        notes.append(f"{system} is not calibrated, so some figures are missing: {error}.")
        return model


def _loaded(models: Sequence[ModelLike] | Mapping[str, ModelLike]) -> dict[str, Model]:
    if isinstance(models, Mapping):
        return {name: load_model(reference) for name, reference in models.items()}
    loaded: dict[str, Model] = {}
    for reference in models:
        model = load_model(reference)
        name = os.fspath(reference) if isinstance(reference, str | os.PathLike) else model.name
        if name in loaded:
            raise ModelError(f"two of the models are called {name}")
        loaded[name] = model
    return loaded
