"""Stream commands that need no server: rendering SQL, adding an example, and running a local Flink."""

import os
import re
import signal
import sys
import time
from typing import Annotated

import typer
from typer import Option

from dawnline.cli.common.context import CliContext
from dawnline.cli.common.options import Json
from dawnline.cli.common.output import FAILED, print_result, warn
from dawnline.cli.streams.listing import StreamName
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.project.root import SPACE_FILE, STREAMS_FOLDER

_Port = Annotated[int, Option(min=1, max=65535, metavar="N", help="The port of Flink's REST API and web page.")]
_EXAMPLE = """\
description: Made-up clicks, of which those above a price are written to files
savepoints: "{folder}/state"
checkpoints: {{interval: 5s}}
params:
  least: {{type: number, value: 50}}
pipeline:
  source:
    connector: datagen
    options:
      rows-per-second: 10
      fields.page.length: 4
      fields.price.min: 1
      fields.price.max: 100
    columns: {{page: STRING, price: INT}}
  filter: price >= ${{least}}
  mapping: {{page: url}}
  sink:
    connector: filesystem
    options: {{path: "{folder}/clicks", format: csv}}
"""


def render(name: StreamName, json: Json = False) -> None:
    """Print a stream's SQL as Flink would get it, without secrets. It needs no server."""
    from dawnline.connectors.flink.programs import compile_stream
    from dawnline.project.checks.checker import check_project

    project = check_project(CliContext().root)
    if name not in project.streams or (definition := project.streams[name].definition) is None:
        raise NotFoundError(f'the project has no stream "{name}"{did_you_mean(name, project.streams)}')
    overrides = project.space.for_environment(os.environ.get("DAWNLINE_ENV")).params
    program = compile_stream(definition, project.blobs.__getitem__, overrides)
    shown = {"sql": program.sql, "args": None if program.sql else program.args, "settings": program.settings}
    print_result(shown, (program.sql or "\n".join(program.args)).rstrip("\n"), json=json)


def cluster(
    port: _Port = 8081,
    slots: Annotated[int, Option(min=1, max=1000, metavar="N", help="The number of Flink task slots.")] = 4,
    version: Annotated[str | None, Option(metavar="X.Y.Z", help="Flink 1.18.0 or newer. Default: 2.3.0.")] = None,
    json: Json = False,
) -> None:
    """Run Flink on this machine's loopback until Ctrl+C, installing it if needed."""
    from dawnline.connectors.flink import local_cluster
    from dawnline.connectors.flink.rest_client import require_supported

    if not re.fullmatch(r"\d+\.\d+\.\d+", version := version or local_cluster.VERSION):
        raise InputError(f"--version takes three numbers, such as {local_cluster.VERSION}")
    require_supported(version)
    if not local_cluster.installation(version).exists():
        warn(f"Installing Flink {version} (350 MB) in {local_cluster.installation(version).parent}…")
    local_cluster.install(version)
    folder = local_cluster.installation().parent.with_name(f"cluster-{port}")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with local_cluster.running(version, folder, port, slots) as processes:
        answer = {"url": f"flink://127.0.0.1:{port}", "logs": str(folder)}
        words = f"Flink is at {answer['url']}, with its logs in {folder}. Any user of this machine can run code on it."
        print_result(answer, f"{words}\n`dawnline stream example` adds a stream to a project.", json=json)
        while all(each.poll() is None for each in processes):
            time.sleep(1)
    warn(f"Flink has ended; see {folder}")
    raise typer.Exit(FAILED)


def example(port: _Port = 8081, json: Json = False) -> None:
    """Add streams/clicks.yaml to the project, and a connection to the local Flink if it has none."""
    from dawnline.cli.common.atomic_files import replace_files
    from dawnline.model.yaml_nodes import SourceFile
    from dawnline.project.editing.renames import entries
    from dawnline.project.yaml.patch import read_plain, rewrite

    context, path = CliContext(), f"{STREAMS_FOLDER}/clicks.yaml"
    if (context.root / path).exists():
        raise InputError(f"{path} exists already")
    source = SourceFile(SPACE_FILE, (context.root / SPACE_FILE).read_bytes().decode())
    settings = entries(read_plain(source))
    connections = entries(settings.get("connections"))
    folder = f"file://{context.home.root / 'flink'}".replace("\\", "\\\\").replace('"', '\\"')
    files = {path: _EXAMPLE.format(folder=folder)}
    if "flink" not in connections:
        connections["flink"] = {"url": f"flink://127.0.0.1:{port}"}
        files[SPACE_FILE] = rewrite(source, settings | {"connections": connections})
    replace_files({context.root / name: text.encode() for name, text in files.items()})
    written = "\n".join(f"Wrote {name}" for name in files)
    print_result({"files": list(files)}, f"{written}\n\nNext:\n  dawnline stream start clicks --apply", json=json)
