import json

import pytest
import typer
from typer.testing import CliRunner

from dawnline.cli.project import files

app = typer.Typer()
for command in (files.check, files.render, files.slots):
    app.command()(command)


class Project:
    """A folder in which the commands that read files run, in this process."""

    def __init__(self, root):
        self.root = root
        self.write("dawnline.yaml", "timezone: Asia/Shanghai")

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(content if isinstance(content, str) else json.dumps(content, ensure_ascii=False))

    def workflow(self, name="w", task=None, **keys):
        self.write(
            f"workflows/{name}.yaml", {"schedule": "daily 02:30", **keys, "tasks": {"t": task or {"noop": True}}}
        )

    def run(self, *args):
        result = CliRunner().invoke(app, [*args, "--json"], catch_exceptions=False)
        return json.loads(result.stdout)

    def problems(self):
        return [f"{each['file']}:{each['line']}: {each['message']}" for each in self.run("check")["problems"]]

    def render(self, *options):
        """At the slot that dates.md takes for its examples, unless the options name another."""
        return self.run("render", "w", "t", *(options or ("--slot", "2025-11-15 02:30")))

    def slots(self, after, count=1):
        return self.run("slots", "w", "--after", after, "--count", str(count))


@pytest.fixture
def project(tmp_path, monkeypatch):
    for name in ("DAWNLINE_HOME", "DAWNLINE_SERVER", "DAWNLINE_ENV"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.chdir(tmp_path)
    return Project(tmp_path)
