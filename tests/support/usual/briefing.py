from . import in_districts

ONE_ROW = {
    "briefing": {"INCIDENTS": "No place had more than one incident", "AREAS": "in the areas in the last 28 days"}
}


def inputs(city):
    return {"briefing": in_districts(city)}
