"""Crime Dynamics: space-time crime analysis for QGIS."""


def classFactory(iface: object) -> object:
    from .plugin import CrimeDynamics

    return CrimeDynamics()
