ONE_ROW = {"setupagency": {}}


def inputs(city):
    """By its file, as a temporary layer cannot be stored."""
    return {"setupagency": {"SOURCE": city["INCIDENTS"], "NAME": "Sample Police"}}
