"""Export, then import, gives the same workflows."""

import io
import shutil
from pathlib import Path
from random import Random
from zipfile import ZipFile

import pytest

from dawnline import cli
from dawnline.errors import InputError
from dawnline.project.excel.exporter import export_workbook, template
from dawnline.project.excel.rows import to_yaml
from dawnline.project.excel.sources import WorkflowSources
from dawnline.project.load.file_models import WorkflowForm, task_form, written_types
from dawnline.project.load.file_sources import FolderSource
from tests.project.excel.books import Site, sheets_of
from tests.project.excel.designs import FILES, Designer

SEEDS = range(60)


def digests(site):
    return {name: definition.digest for name, definition in site.checked().items()}


def again(site, language="zh"):
    """The same project, with its workflows made anew from their workbook."""
    workbook = site.export(language=language)
    assert site.take(workbook).files == {}
    shutil.rmtree(site.root / "workflows")
    site.take(workbook)
    return site


@pytest.mark.parametrize("seed", SEEDS)
def test_any_workflow_keeps_its_digest(site, seed):
    for path, content in FILES.items():
        site.write(path, content)
    site.write("workflows/销售/daily/w.yaml", to_yaml(Designer(Random(seed)).workflow(), indent=1).encode())
    before = digests(site)
    assert digests(again(site, ("zh", "en")[seed % 2])) == before
    assert (site.root / "workflows/销售/daily/w.yaml").exists()


@pytest.mark.parametrize("seed", SEEDS[:20])
def test_any_workflow_can_be_imported_over_any_other(site, tmp_path, seed):
    other = Site(tmp_path / "other")
    for each, design in ((site, seed), (other, seed + 1)):
        for path, content in FILES.items():
            each.write(path, content)
        each.write("workflows/w.yaml", to_yaml(Designer(Random(design)).workflow()).encode())
    again(site).take(other.export())
    ours, theirs = (each.checked()["w"].workflow for each in (site, other))
    assert list(ours.tasks) == list(theirs.tasks)
    assert ours.model_dump() == theirs.model_dump()


def test_the_designs_use_every_key():
    designs = [Designer(Random(seed)).workflow() for seed in SEEDS]
    assert {key for design in designs for key in design} == set(WorkflowForm.model_fields)
    for kind in written_types():
        used = {key for design in designs for task in design["tasks"].values() if kind in task for key in task}
        derived = {"sync"} if kind in ("refresh", "transform") else set()
        assert used == task_form(kind).model_fields.keys() - derived, kind


def test_the_demo_survives(site):
    shutil.copytree(Path(cli.__file__).with_name("demo_project"), site.root, dirs_exist_ok=True)
    before = digests(site)
    assert len(before) == 7
    assert digests(again(site)) == before


@pytest.mark.parametrize(
    "script",
    [
        "echo 0123456789 订单\n" * 2300,
        ("echo " + "x " * 20_000).strip(),
        "echo " + "😀" * 40_000,
        "=" * 32_767,
        "a\n" + " " * 70_000 + "\nb",
        "echo a\r\n" * 5000,
        "<r>" + "&" * 40_000 + "</r>",
    ],
    ids=range(7),
)
def test_a_script_longer_than_a_cell_survives(site, script):
    site.write("workflows/w.yaml", to_yaml({"tasks": {"t": {"shell": script}}}).encode())
    cells = [cell for rows in sheets_of(site.export()).values() for row in rows for cell in row]
    assert max(len(cell.encode("utf-16-le")) for cell in cells) <= 2 * 32_767
    assert again(site).checked()["w"].workflow.tasks["t"].settings["shell"] == script


def test_text_that_starts_like_a_formula_is_text(site):
    site.add(w="description: =SUM(A1)\nparams: {a: '=1+1', b: '@x'}\ntasks: {t: {shell: =cmd|calc}}")
    workbook = site.export()
    with ZipFile(io.BytesIO(workbook)) as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())
    assert sheets_of(workbook)["Tasks"][1][3] == "=cmd|calc"
    assert again(site).checked()["w"].workflow.params["a"].value == "=1+1"


def test_the_export_has_the_six_sheets_and_their_words(site):
    site.add(
        up="tasks: {t: {noop: true}}",
        w="""
        schedule: {interval: 2h, from: "2026-01-01 00:30"}
        tasks:
          a: {shell: "true", group: 抽取}
          b: {workflow: up, after: {a: finished}}
          c: {noop: true, join: any, after: [a, b]}
          d: {noop: true}
          e: {sync: {from: {table: a}, to: {table: b}, mode: append}, after: {d: trigger, c: failure}}
        """,
    )
    sheets = sheets_of(site.export("w", language="zh"))
    assert list(sheets) == ["作业", "作业配置", "任务组", "任务", "任务依赖", "任务配置"]
    assert sheets["作业"][1][:7] == ["w", "", "scheduled", "", "2", "Hours", "2026-01-01 00:30"]
    assert [row[2] for row in sheets["任务"][1:]] == ["command", "job", "merge", "trigger", "etl"]
    assert [row[3] for row in sheets["任务依赖"][1:]] == ["weak", "strong", "strong", "strong", "failure"]
    assert sheets["任务组"][1:] == [["w", "抽取", "basic"]]


@pytest.mark.parametrize("language", ["zh", "en"])
def test_the_template_imports_as_it_is(site, language):
    assert site.take(template(language)).notes == []
    assert list(site.checked()["example"].workflow.tasks) == ["extract", "build", "report"]


def test_workflows_are_chosen_by_name_and_by_folder(site):
    for path in ("a", "sales/b", "sales/daily/c", "salesmen/d"):
        site.write(f"workflows/{path}.yaml", "tasks: {t: {noop: true}}")
    for folder in ("sales", "sales/", "workflows/sales"):
        assert export_workbook(WorkflowSources(FolderSource(site.root)), "en", folder=folder).workflows == ["b", "c"]
    assert export_workbook(WorkflowSources(FolderSource(site.root)), "en", ["a"], "sales/daily").workflows == ["a", "c"]
    with pytest.raises(InputError, match='no workflow in "sale"; did you mean "sales"'):
        site.export(folder="sale")
    with pytest.raises(InputError, match='no workflow "e"'):
        site.export("e")


def test_secrets_stay_out_of_an_export(site, monkeypatch):
    monkeypatch.setenv("ML_TOKEN", "s3cret-token")
    site.add(
        space="params: {key: s3cret-param}\nconnections: {dw: {url: 'postgresql://s3cret@db/dw'}}",
        w="tasks: {t: {http: {url: 'https://example.com', headers_env: {Authorization: ML_TOKEN}}}}",
    )
    export = export_workbook(WorkflowSources(FolderSource(site.root)), "en")
    assert "ML_TOKEN" in str(sheets_of(export.workbook))
    assert "s3cret" not in str(sheets_of(export.workbook))
    assert export.notes == []

    site.add(w="tasks:\n  t: {shell: 'psql postgresql://etl:hunter2@db/dw'}")
    assert (
        export_workbook(WorkflowSources(FolderSource(site.root)), "en")
        .notes[0]
        .startswith("workflows/w.yaml:2 looks like a password")
    )
    site.add(w="alerts: {to: 'mailto://me:hunter2@example.com'}\ntasks: {t: {noop: true}}")
    with pytest.raises(InputError, match=r"w\.yaml cannot be exported .* line 1 holds a token"):
        site.export()
