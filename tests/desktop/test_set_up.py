"""From exports that the guess cannot read, through the set-up window, to Monday's briefing in one click."""

import csv
import json
from datetime import date
from pathlib import Path

import pytest
from qgis.core import QgsCoordinateReferenceSystem, QgsProject, QgsVectorLayer
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor, QImage

from support.desktop import drive

NAME = "Sample <b>Police"


def write_awkward_exports(incidents, folder):
    """In Windows-1252, with projected coordinates, a date in unknown parts, and a column that was renamed."""
    folder.mkdir()
    features = list(QgsVectorLayer(incidents).getFeatures())
    for name, offence, is_meant in (("old", "type", int.__lt__), ("new", "Straftat", int.__ge__)):
        with (folder / f"{name}.csv").open("w", newline="", encoding="windows-1252") as file:
            rows = csv.writer(file)
            rows.writerow(["Jg", "Mt", "Tg", "Std", offence, "Straße", "Revier", "RW", "HW"])
            for each in features:
                time, point = each["date"].toPyDateTime(), each.geometry().asPoint()
                if is_meant(time.year, 2024):
                    own = [each["type"], each["address"], each["district"], point.x(), point.y()]
                    rows.writerow([time.year, time.month, time.day, time.hour, *own])
    return len(features)


def mend(desktop, window, seen):
    seen["encoding"] = [window.status.text(), window.save_button.isEnabled()]
    desktop.picture("encoding", window)
    desktop.pick(window.records.encoding, "Western European")
    seen["date"] = [desktop.settle(window), window.tabs.tabText(window.tabs.currentIndex())]
    columns = window.columns
    columns.in_parts.click()
    for slot, name in zip(columns.parts, ("Jg", "Mt", "Tg", "Std")):
        desktop.pick(slot.list, name)
    for role, name in {"x": "RW", "y": "HW", "beat": "Revier"}.items():
        desktop.pick(columns.slots[role][0].list, name)
    desktop.pick(columns.old_names["Straftat"], "type")
    seen["crs"] = desktop.settle(window)
    seen["sample"] = columns.parts[0].rows.text().split()
    desktop.picture("mending", window)
    columns.crs.setCrs(QgsCoordinateReferenceSystem("EPSG:32626"))


def edit_offences(page):
    def cell(label, column):
        return page.table.item([row.category for row in page.rows].index(label), column)

    cell("Vehicle crime", 2).setText(cell("Theft", 2).text())
    cell("Theft", 3).setText("Volume")
    cell("Burglary", 4).setText("77")
    cell("Burglary", 4).setText("many")
    cell("Assault", 6).setCheckState(Qt.CheckState.Checked)
    page.table.selectRow(cell("Theft", 0).row())
    page.up.click()
    page.up.click()


def leave_out_and_cancel(desktop, other, seen):
    """Other records, with a file that cannot be read, in place of the saved agency's. Nothing is saved."""
    other.mkdir()
    rows = (f"{1 + at % 9}/{1 + at // 30}/2024,Theft,-27.{at:03},43.3\n" for at in range(270))
    (other / "good.csv").write_text("when,type,longitude,latitude\n" + "".join(rows))
    (other / "bad, old.xlsx").write_text("no workbook")
    window = desktop.set_up(NAME, other)
    seen["unreadable"] = window.status.text()
    window.records.files.topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    desktop.pick(window.records.encoding, "UTF-8")
    desktop.pick(window.maps.pickers["AREAS"].list, "(none)")
    desktop.pick(window.columns.date_order, "Day first")
    seen["left out"] = desktop.settle(window)
    desktop.pick(window.columns.date_order, "Month first")
    desktop.wait(lambda: window.status.text().startswith(("Checking", "270")))
    window.reject()
    desktop.finish()


def session(desktop, exports, city):
    import processing

    seen, file = {}, desktop.folder / "Crime Dynamics" / "sample_b_police.json"
    desktop.menu("Monday's briefing")
    seen["first click"] = desktop.window("Set up my agency") is not None
    window = desktop.set_up(NAME, exports)
    mend(desktop, window, seen)
    window.maps.pickers["AREAS"].open(city["AREAS"])
    desktop.pick(window.maps.fields["POPULATION"], "population")
    window.maps.pickers["STREETS"].open(city["STREETS"])
    window.maps.open_backdrop(city["PLACES"])
    seen["guessed"] = desktop.settle(window)
    seen["points"] = window.maps.points.extent().center().asWkt()
    edit_offences(window.offences)
    logo = QImage(40, 20, QImage.Format.Format_RGB32)
    logo.fill(QColor("navy"))
    logo.save(str(desktop.folder / "logo.png"))
    window.house_style.use_logo(str(desktop.folder / "logo.png"))
    desktop.pick(window.house_style.lists["UNITS"], "Feet")
    desktop.pick(window.house_style.lists["WEEK_ENDS"], "Sunday")
    seen["heading"], seen["before saving"] = window.house_style.heading.text(), file.parent.exists()
    desktop.save(window)
    seen["saved"] = json.loads(file.read_text(encoding="utf-8"))

    desktop.menu("Add my incidents")
    incidents, earlier = desktop.iface.activeLayer(), Path(exports, "new.csv").read_bytes().splitlines()
    Path(exports, "next.csv").write_bytes(
        b"\n".join([earlier[0], earlier[-1].replace(b"2024,12,31", b"2025,1,1"), b""])
    )
    desktop.menu("Monday's briefing")
    seen["at once"] = desktop.runs_listed()
    desktop.menu("Monday's briefing")
    seen["second click"] = desktop.messages()
    desktop.finish()
    desktop.picture("briefing")
    seen["taken in"] = incidents.featureCount()
    groups = [group.name() for group in QgsProject.instance().layerTreeRoot().findGroups()]
    seen["briefing"] = [desktop.panel().report.title, desktop.panel().report.letterhead.agency, groups]

    dialog = desktop.open("hotplaces")
    wrappers = dialog.mainWidget().wrappers
    seen["dialog"] = [wrappers[name].parameterValue() or "" for name in ("AGENCY", "INCIDENTS", "DATE_FIELD")]
    desktop.pick(wrappers["CATEGORY_FIELD"].wrappedWidget(), "Revier")
    desktop.run(dialog)
    settings = desktop.panel().report.settings.columns
    seen["picked"] = dict(zip(settings["Name"], settings["Value"]))["CATEGORY_FIELD"]
    dialog.close()
    dialog = desktop.open("hotplaces", INCIDENTS=desktop.add(city["INCIDENTS"]))
    seen["replayed"] = dialog.mainWidget().wrappers["AGENCY"].parameterValue() or ""
    dialog.close()
    try:
        processing.run("crimedynamics:hotplaces", {})
    except Exception as error:
        seen["script"] = str(error)

    desktop.menu("Set up my agency")
    window = desktop.window("Set up my agency")
    desktop.settle(window)
    desktop.pick(window.maps.pickers["STREETS"].list, "(none)")
    window.house_style.use_logo("")
    desktop.save(window)
    leave_out_and_cancel(desktop, desktop.folder / "other", seen)
    seen["saved again"] = json.loads(file.read_text(encoding="utf-8"))

    file.write_text("{")
    desktop.menu("Monday's briefing")
    desktop.finish()
    seen["damaged"] = desktop.messages()
    return seen


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("set_up")


@pytest.fixture(scope="module")
def seen(folder, small_city):
    rows = write_awkward_exports(small_city["INCIDENTS"], folder / "exports")
    return drive(session, folder, exports=str(folder / "exports"), city=dict(small_city)) | {"rows": rows}


def test_the_briefing_leads_to_the_set_up_until_there_is_an_agency(seen):
    assert seen["first click"]


def test_each_fault_is_told_with_its_cure_in_the_window(seen):
    assert seen["encoding"] == [
        '"new.csv" is not in the encoding UTF-8. Pick the files\' encoding, or untick the file.',
        False,
    ]
    assert "lacks the columns for the date." in seen["date"][0]
    assert seen["date"][1] == "Columns"
    assert "Give their CRS." in seen["crs"]


def test_a_pick_list_has_sample_rows_under_it(seen):
    assert len(seen["sample"]) == 4
    assert set(seen["sample"]) <= {"2020", "2021", "2022", "2023"}


def test_pick_lists_mend_the_guess(seen):
    assert seen["guessed"].startswith(f"{seen['rows']:,} rows in 2 files.")
    assert seen["points"].startswith("POINT(-2")  # the sample city lies on the meridian 27 W
    assert seen["saved"]["exports"]["settings"] == {
        "encoding": "windows-1252",
        "same_columns": "type=Straftat",
        "date_fields": "Jg, Mt, Tg, Std",
        "x_field": "RW",
        "y_field": "HW",
        "crs": "EPSG:32626",
    }
    assert seen["saved"]["columns"] == {"date": ["date"], "offence": "type", "address": ["Straße"], "beat": "Revier"}


def test_a_file_that_cannot_be_read_is_unticked(seen):
    assert seen["unreadable"].startswith('"bad, old.xlsx" is damaged')
    assert seen["left out"].startswith("270 rows in 1 file. They cover Jan 2024 to Sep 2024.")


def test_nothing_is_written_before_saving(seen):
    assert not seen["before saving"]


def test_the_edited_offences_are_saved_in_their_order(seen):
    saved = seen["saved"]["offences"]
    by_label = {label: entry for entry in saved for label in entry["labels"]}
    assert (saved[0]["section"], sorted(saved[0]["labels"])) == ("Volume", ["Theft", "Vehicle crime"])
    assert (by_label["Burglary"]["harm"], by_label["Assault"]["police_led"]) == (77, True)
    assert len(by_label) == 5


def test_the_maps_and_the_style_are_saved(seen):
    saved = seen["saved"]
    assert saved["areas"]["population"] == "population"
    assert [layer["title"] for layer in (saved["streets"], *saved["backdrop"])] == ["streets", "places"]
    assert saved["style"].items() >= {"name": NAME, "units": "us", "week_ends": "Sunday", "logo": "../logo.png"}.items()
    assert "Sample &lt;b&gt;Police" in seen["heading"]
    assert "820 ft" in seen["heading"]


def test_opened_again_it_changes_only_what_the_user_does(seen):
    expected = {key: value for key, value in seen["saved"].items() if key != "streets"}
    expected["style"] = {key: value for key, value in expected["style"].items() if key != "logo"}
    assert seen["saved again"] == expected


def test_one_click_makes_a_dated_pdf_and_layers_in_the_background(seen, folder):
    assert seen["at once"] == 1  # the set-up's own report
    assert seen["briefing"] == ["Crime briefing", NAME, ["Crime briefing"]]
    (pdf,) = (folder / "Crime Dynamics").glob("*.pdf")
    assert (date.today() - date.fromisoformat(pdf.stem.removeprefix("sample_b_police_briefing_"))).days <= 1
    assert pdf.read_bytes().startswith(b"%PDF")
    assert any("Another run is under way" in message for message in seen["second click"])


def test_a_new_export_is_taken_in_and_shows_on_the_map(seen):
    assert seen["taken in"] == seen["rows"] + 1


def test_a_dialog_opens_with_the_agency_and_a_pick_wins(seen, folder):
    assert seen["dialog"] == [str(folder / "Crime Dynamics" / "sample_b_police.json"), "", ""]
    assert seen["picked"] == "Revier"


def test_a_script_and_a_replayed_run_take_nothing_from_the_desktop(seen):
    assert "(INCIDENTS) is needed" in seen["script"]
    assert seen["replayed"] == ""


def test_a_damaged_file_gets_a_message(seen):
    assert any("is damaged at line 1" in message for message in seen["damaged"])
