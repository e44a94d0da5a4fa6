"""The sessions that `dawnline login` keeps, one file for each server."""

import hashlib
import os
from pathlib import Path


def login_file(server: str) -> Path:
    folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "dawnline", "logins")
    return folder / hashlib.sha256(server.rstrip("/").encode()).hexdigest()


def saved_login(server: str) -> str:
    file = login_file(server)
    return file.read_text().strip() if file.exists() else ""


def save_login(server: str, token: str) -> None:
    file = login_file(server)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    file.touch(mode=0o600)
    file.write_text(f"{token}\n")
