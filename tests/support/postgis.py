"""A PostGIS server of the tests' own, which listens only on a socket in its folder."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

PASSWORD = "s3cret-word"


def programs():
    """The folder of a PostgreSQL that has PostGIS, as Debian installs them; or None."""
    controls = sorted(Path("/usr/share/postgresql").glob("*/extension/postgis.control"))
    return Path("/usr/lib/postgresql", controls[-1].parts[-3], "bin") if controls else None


@contextmanager
def server():
    """Yields the connection string."""
    folder = Path(tempfile.mkdtemp(prefix="postgis-"))
    user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
    if user:
        shutil.chown(folder, user)

    def call(program, *arguments):
        command = [programs() / program, *arguments]
        subprocess.run(command, user=user, cwd=folder, env={"LC_ALL": "C"}, check=True, capture_output=True)

    call("initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--username=analyst", "data")
    options = f"-k {folder} -c listen_addresses= -c fsync=off"
    call("pg_ctl", "start", "--wait", "--pgdata=data", "--log=log", f"--options={options}")
    try:
        call("psql", f"--host={folder}", "--username=analyst", "--command=CREATE EXTENSION postgis", "postgres")
        yield f"dbname='postgres' host={folder} user='analyst' password='{PASSWORD}'"
    finally:
        call("pg_ctl", "stop", "--pgdata=data", "--mode=immediate")
        shutil.rmtree(folder)
