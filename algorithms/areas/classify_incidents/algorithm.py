from ...base import Algorithm, Inputs, Outputs, Result, Run
from ...layers import blocks
from ...layers.parameters import (
    POINTS,
    advanced,
    choice,
    field,
    flag,
    integer,
    layer_output,
    number,
    number_output,
    table_output,
)


class ClassifyIncidents(Algorithm):
    title = "Classify incidents by category"
    keywords = "machine learning, crime type, missing category, confusion matrix, boosting"
    summary = """How well do an incident's place and time tell its category, and what are the blank ones likely to be?

    Learns from the earlier incidents and is tested on the latest, beside always guessing the commonest category. The
    report compares five classifiers, with and without time.

    Each incident with no category gets the likeliest one, with its probability. That is a guess, not a record."""

    def inputs(self) -> Inputs:
        return [
            *blocks.incidents(),
            field(
                "CATEGORY_FIELD",
                "Category field",
                "Such as the offence. It may be blank in some rows.",
                "INCIDENTS",
                optional=False,
            ),
            field(
                "FEATURES",
                "Other fields to learn from",
                "Such as the kind of premises. Leave out any that is filled in from the category, such as its code.",
                "INCIDENTS",
                several=True,
            ),
            *advanced(
                integer(
                    "TOP_CATEGORIES", "Only the commonest categories", "How many to keep. Empty: all.", None, 0, 50
                ),
                choice(
                    "CLASSIFIER",
                    "Classifier",
                    "The one that labels the incidents. boosting: gradient boosting. nearest: nearest neighbours. "
                    "tree: a decision tree. bayes: naive Bayes. svm: a support vector machine.",
                    ("boosting", "nearest", "tree", "bayes", "svm"),
                ),
                flag("TIME_FEATURES", "Learn from the time", "Year, month, weekday, weekend, hour and minute.", True),
                number("TEST_SHARE", "Share to test on", "The latest incidents, kept out of training.", 0.2, 0.05, 0.5),
            ),
            *blocks.seed(),
        ]

    def outputs(self) -> Outputs:
        return [
            layer_output(
                "OUTPUT",
                "Classified incidents",
                "The incidents, with the likeliest category and its probability.",
                POINTS,
            ),
            table_output("TABLE", "Accuracy of each classifier", "A row for each, with and without time."),
            table_output(
                "CONFUSION", "Confusion matrices", "Test incidents by classifier, recorded and predicted category."
            ),
            number_output("ACCURACY", "Share of the test incidents labelled rightly"),
            number_output("ACCURACY_BASELINE", "The same for always guessing the commonest category"),
            number_output("BALANCED_ACCURACY", "The mean over categories of the share labelled rightly"),
        ]

    def analyse(self, run: Run) -> Result:
        from ...core.methods.areas.classifiers import Classifier
        from ...core.methods.areas.classify_incidents import MOST_TRAINING, classify_incidents
        from . import layers, read, report

        incidents = read.read_labelled(run)
        found = classify_incidents(
            incidents.checked(incidents.labels(run.field("CATEGORY_FIELD"))),
            run.choice("CLASSIFIER", Classifier),
            fields={name: incidents.column(name) for name in run.fields("FEATURES")},
            timed=run.flag("TIME_FEATURES"),
            top=run.integer("TOP_CATEGORIES"),
            test_share=run.number("TEST_SHARE"),
            seed=run.integer("SEED"),
            progress=run.progress,
        )
        if found.left_out:
            kept = len(found.task.names)
            run.note(f"Incidents of other categories than the {kept} commonest are left out: {found.left_out:,}.")
        if len(found.task.labelled) > MOST_TRAINING:
            run.note(
                f"A classifier learns from at most the latest {MOST_TRAINING:,} of the incidents that it is given."
            )
        return Result(
            lambda: report.findings(incidents, found),
            {
                "OUTPUT": lambda: layers.points(incidents, found),
                "TABLE": lambda: layers.table(found),
                "CONFUSION": lambda: layers.confusion(found),
            },
            report.headline(found),
        )
