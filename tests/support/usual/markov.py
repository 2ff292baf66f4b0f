from . import dated


def inputs(city):
    return dict.fromkeys(["joincounts", "spatialmarkov", "jointmarkov"], dated(city))
