"""Build a conda-forge environment: make_environment.py FILE.yml FOLDER."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

INSTALLER = Path(__file__).resolve().parent.parent / "build" / "rattler"


def with_rattler(specification: Path, prefix: Path) -> None:
    import asyncio

    import yaml
    from rattler import VirtualPackage, install, solve

    wanted = yaml.safe_load(specification.read_text())

    async def build() -> None:
        records = await solve(wanted["channels"], wanted["dependencies"], virtual_packages=VirtualPackage.detect())
        await install(records, prefix, show_progress=False)

    asyncio.run(build())


def main(specification: Path, prefix: Path) -> None:
    if Path(sys.prefix).resolve() == INSTALLER:
        with_rattler(specification, prefix)
        sys.stdout.flush()
        os._exit(0)  # rattler's threads can crash the interpreter as it shuts down
    stamp = prefix / "made-from.yml"
    if stamp.exists() and stamp.read_bytes() == specification.read_bytes():
        return
    print(f"Building {prefix.name} from {specification.name}. This happens once.", flush=True)
    shutil.rmtree(prefix, ignore_errors=True)
    if tool := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None):
        subprocess.run(
            [tool, "env", "create", "--quiet", "--yes", "--prefix", prefix, "--file", specification], check=True
        )
    else:
        venv.create(INSTALLER, with_pip=True)
        python = INSTALLER / "bin" / "python"
        subprocess.run([python, "-m", "pip", "install", "--quiet", "py-rattler", "pyyaml"], check=True)
        subprocess.run([python, __file__, specification, prefix], check=True)
    shutil.copyfile(specification, stamp)


if __name__ == "__main__":
    main(*(Path(argument).resolve() for argument in sys.argv[1:]))
