from . import in_districts

ONE_ROW = {"assessment": {"INCIDENTS": "support no part", "AREAS": "risen or fallen"}}


def inputs(city):
    return {"assessment": in_districts(city) | {"PARTS": ["trends", "rhythms", "forecast"], "START": "2023-01-01"}}
