import pytest

AWKWARD = "a=b $HOME `x` \\ '\"\r\n\nother=1\n东区\n\n"


@pytest.mark.parametrize(
    "text",
    [
        "echo rows=42 >> $DAWNLINE_OUTPUT",
        "export rows=42",
        "export rows=1; rows=42; exit 0",
        "set -ux; export rows=42; exit",
        "set -aC; rows=42; (exit 0); cd /; unset DAWNLINE_OUTPUT; PATH=; IFS=r",
        "trap 'echo bye' EXIT; export rows=42",
        "trap 'exit $?' EXIT; main() { export rows=42; exit 0; }; main; export rows=1",
        'if [[ "${BASH_SOURCE[0]}" == "$0" ]]; then declare -xi rows=$1+$#; fi',
        "export rows=42 # no newline",
        "export rows=1; echo rows=42 >> $DAWNLINE_OUTPUT",
        "echo rows=42 >> $DAWNLINE_OUTPUT; exec true",
    ],
)
def test_an_output_is_written_or_exported(shared_rig, run, text):
    result, _ = run(shared_rig.shell(text, outputs=["rows"], args=["41"]))
    assert result.get("outputs") == {"rows": "42"}, result
    assert not list(shared_rig.home.attempts.glob("*.exports"))


@pytest.mark.parametrize("value", [AWKWARD, "", "x" * 65536], ids=["awkward", "empty", "largest"])
@pytest.mark.parametrize("text", ['export out="$v"', r"printf 'out<<END\n%s\nEND\n' " + '"$v" >> $DAWNLINE_OUTPUT'])
def test_any_text_survives(shared_rig, run, text, value):
    assert run(shared_rig.shell(text, outputs=["out"], env={"v": value}))[0]["outputs"] == {"out": value}


def test_an_inherited_value_counts_as_exported(shared_rig, run):
    values = {"region": "east", "地区": "东"}
    assert run(shared_rig.shell("true", outputs=list(values), env=values))[0]["outputs"] == values


@pytest.mark.parametrize(
    "text",
    [
        "false; echo unreached",
        "set +e; (exit 4); exit",
        "trap 'echo cleaning; exit' EXIT; exit 5",
        "trap 'echo failed' ERR; [ 1 = 2 ] || exit 6",
        "trap 'echo failed' ERR; false",
        "[ 1 = 2 ] && echo never",
        "echo one\nno-such-command",
        "echo one\nif",
    ],
)
def test_collecting_exports_does_not_change_how_a_script_fails(shared_rig, run, text):
    def ending(outputs):
        result, log = run(shared_rig.shell(f"export rows=1; {text}", outputs=outputs))
        return result["exit_code"], [line.rpartition(b".task.sh")[2] for line in log.splitlines()]

    assert ending(["rows"]) == ending([])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("true", 'output "rows" was not set; export rows, or append a line rows=value'),
        ("rows=1", 'output "rows" was not set'),
        ("export rows", 'output "rows" was not set'),
        ("(export rows=1; exit 0)", 'output "rows" was not set'),
        (r"export rows=$'\xff'", 'output "rows" is not UTF-8'),
        (r"printf 'rows=\xff' > $DAWNLINE_OUTPUT", 'output "rows" is not UTF-8'),
        (r"printf 'rows=\0' > $DAWNLINE_OUTPUT", 'output "rows" holds a NUL'),
        ("export rows=$(printf %200000s)", 'output "rows" has 200,000 bytes, over the limit of 65,536'),
        ("truncate -s 1G $DAWNLINE_OUTPUT", "the outputs are too large"),
        ("echo row=1 > $DAWNLINE_OUTPUT", "sets 'row', which is not among the task's outputs (rows)"),
        ("mkdir $DAWNLINE_OUTPUT", "cannot read the outputs"),
        ("mkfifo $DAWNLINE_OUTPUT", "is not a plain file"),
        ("mkfifo pipe; ln -s $PWD/pipe $DAWNLINE_OUTPUT", "is not a plain file"),
        ("ln -s /dev/zero $DAWNLINE_OUTPUT", "is not a plain file"),
    ],
)
def test_a_wrong_output_fails_the_attempt(shared_rig, run, text, message):
    result, log = run(shared_rig.shell(text, outputs=["rows"]))
    assert result["outcome"] == "error"
    assert message in result["message"]
    assert message in log.decode()


def test_a_pipe_in_place_of_the_file_fails_a_script_that_has_no_outputs(shared_rig, run):
    assert "is not a plain file" in run(shared_rig.shell("mkfifo $DAWNLINE_OUTPUT"))[0]["message"]


def test_python_writes_outputs_to_the_file(shared_rig, run):
    text = "import os; print('行数=7', file=open(os.environ['DAWNLINE_OUTPUT'], 'a', encoding='utf-8'), flush=True)"
    assert run(shared_rig.python(text, outputs=["行数"]))[0]["outputs"] == {"行数": "7"}


def test_an_output_is_not_dropped_in_silence_when_none_is_declared(shared_rig, run):
    result, _ = run(shared_rig.shell("echo rows=1 >> $DAWNLINE_OUTPUT"))
    assert result["outcome"] == "error"
    assert "sets 'rows', which is not among the task's outputs (none)" in result["message"]
