"""What must hold for every algorithm. Each gives its fewest inputs in support/usual."""

import re
from pathlib import Path

import pytest
from qgis.core import (
    QgsApplication,
    QgsFeatureRequest,
    QgsProcessingException,
    QgsProcessingFeedback,
    QgsProcessingParameterFeatureSource,
    QgsRasterLayer,
    QgsVectorLayer,
)

from support.running import frame, open_layer, refusal, run
from support.stored import no_longer_written
from support.usual import ALGORITHMS, answer_to_one_row, usual_inputs

HOSTILE = '<script>$x^$ _"it\'s" =1+1 é'
every_algorithm = pytest.mark.parametrize("name", ALGORITHMS)


def definition(name):
    return QgsApplication.processingRegistry().algorithmById(f"crimedynamics:{name}")


def every_output(name):
    return [parameter.name() for parameter in definition(name).destinationParameterDefinitions()]


def layers_among(name, inputs):
    return [
        key
        for key in inputs
        if isinstance(definition(name).parameterDefinition(key), QgsProcessingParameterFeatureSource)
    ]


def with_hostile_text(source):
    """A copy whose title, names and categories all hold markup, mathematics, quotes and a formula."""
    layer = open_layer(source).materialize(QgsFeatureRequest())
    layer.setName(HOSTILE)
    columns = [
        layer.fields().indexOf(field)
        for field in ("name", "type", "premises", "kind")
        if field in layer.fields().names()
    ]
    layer.dataProvider().changeAttributeValues(
        {f.id(): {at: f"{HOSTILE} {f[at]}" for at in columns} for f in layer.getFeatures()}
    )
    return layer


@every_algorithm
def test_everything_has_help(name):
    algorithm = definition(name)
    assert algorithm.shortDescription().endswith("?")
    assert [parameter.name() for parameter in algorithm.parameterDefinitions() if not parameter.help()] == []
    assert all(
        parameter.flags() & parameter.Flag.FlagOptional for parameter in algorithm.destinationParameterDefinitions()
    )


@every_algorithm
def test_outputs_are_styled_repeatable_and_keep_text_as_text(name, small_city):
    inputs = usual_inputs(name, small_city)
    inputs |= {key: with_hostile_text(inputs[key]) for key in layers_among(name, inputs)}
    # Pages are slow, so each kind is made in only one of the two runs.
    first = run(name, *(output for output in every_output(name) if output not in ("PDF", "PACKS")), **inputs)
    second = run(name, *(output for output in every_output(name) if output != "REPORT"), **inputs)
    assert first.statistics == second.statistics
    assert no_longer_written(name, first) == []
    assert {output.name() for output in definition(name).outputDefinitions()} == {*first, *second}
    for key, value in first.items():
        if isinstance(value, QgsVectorLayer):
            assert frame(value).equals(frame(second[key]))
            styled = value.isSpatial() and key != "REJECTED" and name != "importincidents"
            assert not styled or all(item.label() for item in value.renderer().legendSymbolItems() if item.symbol()), (
                key
            )
        elif str(value).endswith(".tif"):
            assert QgsRasterLayer(value).renderer().type() in ("singlebandpseudocolor", "paletted")
    page = re.sub(r'src="data:[^"]*"', "", Path(first["REPORT"]).read_text(encoding="utf-8"))
    assert "<script" not in page
    assert not re.search(r"\b(nan|None|inf|np\.\w+)\b", page.partition("</style>")[2])


def backwards(source):
    layer = open_layer(source)
    return layer.materialize(QgsFeatureRequest().addOrderBy("$id", False))


@every_algorithm
def test_the_order_of_the_incidents_does_not_change_the_finding(name, small_city):
    inputs = usual_inputs(name, small_city)
    turned = {key: backwards(inputs[key]) for key in ("INCIDENTS", "TRIPS") if key in layers_among(name, inputs)}
    assert run(name, "STATISTICS", **inputs | turned).finding == run(name, "STATISTICS", **inputs).finding


def first_rows(source, rows):
    return open_layer(source).materialize(QgsFeatureRequest().setFilterFids(list(range(1, rows + 1))))


@every_algorithm
def test_an_empty_input_is_named(name, small_city):
    inputs = usual_inputs(name, small_city)
    for key in layers_among(name, inputs):
        message = refusal(name, *every_output(name), **inputs | {key: first_rows(inputs[key], 0)})
        assert f"({key}) has no rows" in message


@every_algorithm
def test_an_input_of_one_row_gets_the_right_answer(name, small_city):
    inputs = usual_inputs(name, small_city)
    for key in layers_among(name, inputs):
        try:
            answer = run(name, *every_output(name), **inputs | {key: first_rows(inputs[key], 1)}).finding
        except QgsProcessingException as error:
            answer = str(error)
        assert "Traceback" not in answer
        assert answer_to_one_row(name, key) in answer, key


@every_algorithm
def test_cancel_stops_the_run_and_leaves_nothing(name, small_city, tmp_path):
    feedback = QgsProcessingFeedback()
    feedback.progressChanged.connect(lambda done: done > 25 and feedback.cancel())
    assert "cancelled" in refusal(
        name, **usual_inputs(name, small_city), REPORT=tmp_path / "report.html", feedback=feedback
    )
    assert not list(tmp_path.iterdir())
