"""The `wherefrom` binary, run in a scratch folder with nothing of this environment."""

import os
import re
import subprocess
import threading
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("WHEREFROM_BIN", ROOT / "target/debug/wherefrom")).resolve()
PATIENCE = 20


def run(home: Path, *arguments: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
    environment["HOME"] = str(home)
    return subprocess.run(
        [BINARY, *arguments], env=environment, capture_output=True, text=True, timeout=6 * PATIENCE, check=False
    )


class Gateway:
    def __init__(self, home: Path, upstream: str, *options: str | Path, **environment: str) -> None:
        self.home, self.state = home, home / "state"
        self.command: list[str | Path] = [BINARY, "serve", "--listen", "127.0.0.1:0", "--state", self.state]
        self.command += ["--upstream", upstream, *options]
        self.environment = environment | {"HOME": str(home)}
        self.start()

    def start(self) -> None:
        self.log, self.ended, self.logged = "", False, threading.Condition()
        self.process = subprocess.Popen(self.command, env=self.environment, stderr=subprocess.PIPE, text=True)
        self.reader = threading.Thread(target=self._read, daemon=True)
        self.reader.start()
        try:
            self.url = self.await_log(r"listening on (http://\S+)")[1]
        except AssertionError:
            self.kill()
            raise

    def _read(self) -> None:
        assert self.process.stderr
        with self.process.stderr as lines:
            for line in lines:
                with self.logged:
                    self.log += line
                    self.logged.notify_all()
        with self.logged:
            self.ended = True
            self.logged.notify_all()

    def await_log(self, pattern: str) -> re.Match[str]:
        with self.logged:
            self.logged.wait_for(lambda: self.ended or re.search(pattern, self.log), PATIENCE)
        found = re.search(pattern, self.log)
        assert found, f"{pattern!r} is not in the log:\n{self.log}"
        return found

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()
        self.reader.join()
