from . import in_districts

ONE_ROW = {"assessment": {"INCIDENTS": "too short to show", "AREAS": "risen or fallen"}}


def inputs(city):
    return {"assessment": in_districts(city) | {"PARTS": ["trends", "high rates"]}}
