from . import in_districts


def inputs(city):
    return {"bayesiantrend": in_districts(city)}
