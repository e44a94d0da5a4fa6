"""The tutorial's commands work as the tutorial describes."""

import os
import re
import subprocess
from pathlib import Path

from tests.e2e.harness import COMMAND

TUTORIAL = Path(__file__).parents[2] / "docs/tutorial/first-project.md"


def test_each_command_prints_what_the_page_shows(project):
    (project.root / "dawnline.yaml").unlink()
    environment = project.env | {"PATH": f"{Path(COMMAND[0]).parent}{os.pathsep}{project.env['PATH']}"}
    blocks = re.findall(r"```(\w+)\n(.*?)```", TUTORIAL.read_text(), re.DOTALL)
    assert {language for language, _ in blocks} == {"console", "yaml"}
    for language, text in blocks:
        if language == "yaml":
            project.write(text.partition("\n")[0].removeprefix("# "), text)
            continue
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.MULTILINE):
            done = subprocess.run(
                command, shell=True, cwd=project.root, env=environment, capture_output=True, text=True
            )
            assert done.returncode == command.endswith("# fails"), (command, done.stderr)
            assert shown in done.stdout, command
