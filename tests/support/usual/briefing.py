from . import in_districts


def inputs(city):
    return {"briefing": in_districts(city)}
