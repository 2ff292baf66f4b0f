"""The inputs of `classifyincidents`."""

from ...core.errors import UserError
from ...core.methods.areas.classifiers import Classifier
from ...core.methods.areas.classify_incidents import Settings
from ...core.methods.areas.features import Features, make_features
from ...core.records.values import Labels
from ...layers.incidents import IncidentRows
from ...layers.reading.incidents import read_incidents
from ...layers.run import Run


def read_labelled(run: Run) -> tuple[IncidentRows, Features, Labels]:
    target, fields = run.field("CATEGORY_FIELD"), run.fields("FEATURES")
    if target in fields:
        raise UserError(f'{run.label("FEATURES")} includes "{target}", the category itself. Take it out.')
    incidents = read_incidents(run, fields=[target, *fields])
    if incidents.resolution != "hour":
        run.note("The dates have no time of day, which is usually the most telling part of the time.")
    features = make_features(incidents.xy, incidents.times, {name: incidents.column(name) for name in fields})
    return incidents, features, incidents.labels(target)


def read_settings(run: Run) -> Settings:
    return Settings(
        run.choice("CLASSIFIER", Classifier),
        run.flag("TIME_FEATURES"),
        run.integer("TOP_CATEGORIES"),
        run.number("TEST_SHARE"),
        run.integer("SEED"),
    )
