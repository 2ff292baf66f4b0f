"""A headless QGIS with the plugin loaded."""

import atexit
import contextlib
import functools
import gc
import importlib.util
import os
import shutil
import sys
import tempfile
import types
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def import_plugin():
    if "crimedynamics" not in sys.modules:
        spec = importlib.util.spec_from_file_location("crimedynamics", ROOT / "__init__.py")
        sys.modules["crimedynamics"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["crimedynamics"])
    return sys.modules["crimedynamics"]


@functools.cache
def scratch_folder():
    folder = Path(tempfile.mkdtemp(prefix="crimedynamics-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _close_leaked_layers():
    """QGIS never frees a failed algorithm's traceback. Layers in those frames would crash if closed after QGIS."""
    for frame in [held for held in gc.get_objects() if type(held) is types.FrameType]:
        with contextlib.suppress(RuntimeError):  # it is still running
            frame.clear()
    gc.collect()


@functools.cache
def start_qgis():
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    os.environ["QGIS_CUSTOM_CONFIG_PATH"] = str(scratch_folder() / "profile")
    from qgis.core import QgsApplication

    application = QgsApplication([], True)
    application.initQgis()
    atexit.register(application.exitQgis)
    atexit.register(_close_leaked_layers)
    from processing.core.Processing import Processing

    Processing.initialize()
    plugin = import_plugin().classFactory(None)
    plugin.initProcessing()
    return application, plugin
