"""The guess at columns' roles, at offences' groups and at the house style."""

import json

import numpy as np
import pytest

from crimedynamics.algorithms.core.house_style import HouseStyle, clock, distance, following, ground
from crimedynamics.algorithms.core.methods.briefing.setup_agency import check_records, usual_style
from crimedynamics.algorithms.core.records.offences import UsualOffences
from crimedynamics.algorithms.core.records.roles import Roles, guess_roles
from support.session import ROOT

USUAL = UsualOffences.from_json(json.loads((ROOT / "resources/offences.json").read_text(encoding="utf-8")))
GROUPS = {
    "Homicide": ["MURDER & NON-NEGL. MANSLAUGHTER", "Criminal Homicide", "09A"],
    "Rape": ["RAPE, FORCIBLE", "CRIM SEXUAL ASSAULT"],
    "Aggravated assault": [
        "AGG.ASSAULT-FIREARM/CITIZEN ADULT 1ST DEGREE", "ASSAULT WITH DEADLY WEAPON, AGGRAVATED ASSAULT",
        "FELONY ASSAULT", "ASSAULT W/DANGEROUS WEAPON", "Attempted murder", "Aggravated Assault No Firearm",
    ],
    "Robbery": ["ROBBERY-HIGHWAY /FIREARM USED", "Carjacking", "Robbery Per Agg"],
    "Other assault": ["BATTERY - SIMPLE ASSAULT", "Violence without injury"],
    "Burglary": ["BURGLARY-RESDNCE/DAY/FORCIBLE ENT", "Break and Enter Commercial", "B&E", "Aggravated Burglary"],
    "Vehicle theft": ["AUTO THEFT-PERM RETNT/UNRECOV OVER 48HR", "GRAND LARCENY OF MOTOR VEHICLE", "VEHICLE - STOLEN"],
    "Theft from vehicles": ["THEFT F/AUTO", "BURGLARY FROM VEHICLE", "LARCENY-FROM MTR VEH UNDER $500", "Car Prowl"],
    "Other theft": ["LARCENY-NON VEHICLE", "PETIT LARCENY", "THEFT/OTHER"],
    "Criminal damage": ["DESTRUCTION OF PROPERTY-MALICIOUS/PRIV PROP", "Criminal damage and arson"],
    "Drugs": ["DRUGS-POSSESSION/HEROIN", "Drug/Narcotic Violations"],
    "Weapons": ["Possession of weapons", "Weapon Law Violations"],
    None: ["Recovered Vehicle", "Justifiable Homicide", "Other crime", "Einbruch"],
}  # fmt: skip


@pytest.mark.parametrize(("label", "group"), [(label, group) for group, labels in GROUPS.items() for label in labels])
def test_usual_labels_find_their_group(label, group):
    assert getattr(USUAL.recognise(label), "group", None) == group


def test_violence_comes_first_and_an_unknown_label_stays_its_own_group():
    groups = USUAL.guess(["Einbruch", "Drugs", "Theft", "Murder"]).groups
    assert [(group.section, group.group) for group in groups] == [
        ("Violent", "Homicide"), ("Property", "Other theft"), ("Other", "Drugs"), ("Other", "Einbruch"),
    ]  # fmt: skip
    assert [group.police_led for group in groups] == [False, False, True, False]


@pytest.mark.parametrize(
    ("sample", "roles"),
    [
        (
            {
                "DR_NO": ["201", "202"],
                "Date Rptd": ["01/08/2020 12:00:00 AM"] * 2,
                "DATE OCC": ["01/07/2020 12:00:00 AM"] * 2,
                "TIME OCC": ["2230", "0330"],
                "Crm Cd Desc": ["ROBBERY", "BURGLARY"],
                "LOCATION": ["1100 W 39TH PL", "700 S HILL ST"],
            },
            Roles(
                date=("DATE OCC", "TIME OCC"),
                reported=("Date Rptd",),
                id="DR_NO",
                offence="Crm Cd Desc",
                address=("LOCATION",),
            ),
        ),
        (
            {
                "CMPLNT_FR_DT": ["12/31/2019"] * 2,
                "CMPLNT_FR_TM": ["17:30:00"] * 2,
                "CMPLNT_TO_DT": ["01/01/2020"] * 2,
                "CMPLNT_TO_TM": ["09:00:00"] * 2,
                "RPT_DT": ["01/02/2020"] * 2,
                "OFNS_DESC": ["PETIT LARCENY", "RAPE"],
            },
            Roles(
                date=("CMPLNT_FR_DT", "CMPLNT_FR_TM"),
                end=("CMPLNT_TO_DT", "CMPLNT_TO_TM"),
                reported=("RPT_DT",),
                offence="OFNS_DESC",
            ),
        ),
        (
            {
                "Updated On": ["2020-03-01"] * 2,
                "a": ["2020-01-05", "2020-01-06"],
                "Victim Address": ["1 Oak St", "2 Elm St"],
                "Location": ["(39.95, -75.15)"] * 2,
                "Premises": ["STREET", "PARKING LOT"],
                "Count": ["1", "-1"],
            },
            Roles(date=("a",), point="Location", count="Count"),
        ),
        ({"YEAR": ["2020"], "MONTH": ["3"], "DAY": ["4"], "zip": ["30318"]}, Roles(date=("YEAR", "MONTH", "DAY"))),
    ],
)
def test_roles_are_known_by_values_and_names(sample, roles):
    assert guess_roles(sample, USUAL.recognise) == roles


@pytest.mark.parametrize(
    ("longitude", "latitude", "units"),
    [
        (-83.05, 42.38, "us"),
        (-78.85, 42.9, "us"),
        (-117.15, 32.72, "us"),
        (-122.33, 47.6, "us"),
        (-157.85, 21.3, "us"),
        (-80.2, 25.77, "us"),
        (-71.06, 42.36, "us"),
        (-106.45, 31.8, "us"),
        (-79.38, 43.65, "metric"),
        (-73.57, 45.5, "metric"),
        (-123.1, 49.25, "metric"),
        (-117.0, 32.5, "metric"),
        (-0.1, 51.5, "metric"),
    ],
)
def test_feet_are_guessed_only_in_the_united_states(longitude, latitude, units):
    assert usual_style(longitude, latitude).units == units


def test_the_house_style_converts_only_what_is_shown():
    assert [distance(152.4), ground(6), clock(18), clock(24)] == ["152 m", "6 km\N{SUPERSCRIPT TWO}", "18:00", "24:00"]
    with following(HouseStyle(units="us", clock="12")):
        assert [distance(152.4), distance(2414), ground(2.59)] == ["500 ft", "1.5 mi", "1 sq mi"]
        assert [clock(0), clock(0, 5), clock(12), clock(18), clock(24)] == [
            "midnight",
            "12:05 am",
            "noon",
            "6 pm",
            "midnight",
        ]


def test_a_precinct_code_is_a_beat_and_a_bare_case_is_an_id_if_it_holds_numbers():
    sample = {"case": ["24-1", "24-2", "24-3"], "ADDR_PCT_CD": ["14", "75", "14"]}
    roles = guess_roles(sample, USUAL.recognise)
    assert (roles.id, roles.beat) == ("case", "ADDR_PCT_CD")
    assert guess_roles({"Incident": ["Theft", "Fraud", "Theft over 500"]}, USUAL.recognise).id == ""


@pytest.mark.parametrize(
    ("rows_after", "points_after", "breaks"), [(800, 2000, 0), (4000, 2000, 0), (2000, 20_000, 1), (800, 300, 1)]
)
def test_repeated_points_break_with_the_geocoding_and_not_with_the_volume(rows_after, points_after, breaks):
    rng = np.random.default_rng(0)
    months = np.repeat(np.arange(12), [2000] * 6 + [rows_after] * 6)
    point = rng.integers(0, np.where(months < 6, 2000, points_after)).astype(float)
    times = (np.datetime64("2020-01") + months).astype("datetime64[s]")
    found = check_records(times, xy=np.column_stack([point, point])).share_breaks
    assert [each.month.span for each in found] == ["Jul 2020"] * breaks
    assert not any(each.goes_with_volume for each in found)


@pytest.mark.parametrize("last_day", ["2021-06-03", "2021-06-08", "2021-06-30"])
def test_a_month_that_has_only_begun_is_no_break_in_repeated_points(last_day):
    rng = np.random.default_rng(0)
    days = np.arange("2020-01-01", np.datetime64(last_day) + np.timedelta64(1, "D"), dtype="datetime64[D]").repeat(50)
    points = rng.integers(0, 3000, (len(days), 1)) * np.ones(2)
    check = check_records(days.astype("datetime64[s]"), xy=points)
    assert check.share_breaks == []
    assert np.isnan(check.measures[1].shares[-1]) == (last_day < "2021-06-25")
