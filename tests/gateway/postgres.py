"""A PostgreSQL server in a temporary folder, which listens only on a socket in it."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

PROGRAMS = max((path.parent for path in Path("/usr/lib/postgresql").glob("*/bin/initdb")), default=None)


class Postgres:
    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="wherefrom-pg-"))
        self.url = f"postgres:///postgres?user=test&host={self.folder}"
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "-U", "test", "--auth=trust", "-E", "UTF8", "--no-locale", "--no-sync")
        with (self.folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"listen_addresses = ''\nunix_socket_directories = '{self.folder}'\n")
            settings.write("port = 5432\nfsync = off\nshared_buffers = 16MB\n")
        self.start()

    def run(self, program, *arguments):
        command = [PROGRAMS / program, "-D", "data", *arguments]
        subprocess.run(command, cwd=self.folder, user=self.user, env={}, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        self.run("pg_ctl", "start", "--wait", "--log", "log")

    def stop(self):
        self.run("pg_ctl", "stop", "--wait", "--mode", "fast")

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)
