"""Under `set -e`, a failed `$(...)` fails the script in any position, and bash is otherwise unchanged."""

import pytest

FAILING = [
    "export n=$(wc -l < missing)",
    "export n=$(cat missing)",
    "export n=`cat missing`",
    "export n=$(cat missing) || exit 1",
    "declare -i n=$(cat missing | wc -l)",
    "readonly n=$(cd missing && pwd)",
    "typeset n=$(exit 3)",
    "f() { local n=$(no-such-command); }; f",
    "f() { cat missing; echo 0; }; n=$(f)",
    "export n=$(while read -r line; do :; done < missing)",
    "export n=$( (false) )",
    'echo "n=$(cat missing)" > /dev/null',
    'echo "$(false) $(true)" | cat',
    "a=$(false) b=$(true)",
    'n=$(echo "$(false)")',
    '(echo "$(false)")',
    "for n in $(echo 1; false); do touch went-on; done",
    "case $(false) in *) touch went-on ;; esac",
    "cat <<END\n$(false)\nEND",
    "while read -r n; do :; done < <(cat missing)",
    "diff <(cat missing) /dev/null",
    "exec echo $(false)",
    "set -fuxC; IFS=; export n=$(cat missing)",
    "trap 'echo failed' ERR; trap 'echo bye' EXIT; export n=$(cat missing)",
    "trap - ERR; set +E; export n=$(cat missing)",
]

UNCHANGED = [
    "n=$(exit 4); echo unreached",
    "n=$(false) || echo handled $?",
    "export n=$(cat missing || true) m=$( (false) || echo 0); echo $n$m",
    'if [ -z "$(false)" ] && [[ -z $(false) ]]; then echo empty; fi',
    "has() { local n=$(false); [[ $n ]]; }; has || echo no",
    "set +e; export n=$(false); (set -e; n=$(false)); echo $?; set -e; echo on",
    "head -1 <(yes); wait",
    "f() { return 3; }; (f) & wait $! || echo $?; f | cat & wait $! || echo $?",
    "set +o pipefail; f() { return 3; }; f | cat; echo on",
    'true word; echo $_; false | true || echo ${PIPESTATUS[@]}; false || echo "$? $(echo $?)"',
    "set -x; export n=$(echo a b); echo $n",
    "trap 'echo failed >&2' ERR; trap 'echo one; echo two $(echo $?)' EXIT; n=$(cat missing)",
    "set -E; trap 'echo failed >&2' ERR; n=$(cat missing)",
    "g() { echo g; }; f() { trap 'echo cleaned' RETURN; g; echo f; }; f",
    "(return 0 2>/dev/null) && echo sourced; echo $LINENO ${#BASH_SOURCE[@]}",
    "env | grep -c 'BASH_ENV\\|DAWNLINE'; bash -ec 'export n=$(false); echo on'",
]


@pytest.mark.parametrize("text", FAILING)
@pytest.mark.parametrize("rest", ["", "\ntouch went-on"], ids=["last", "followed"])
def test_a_failed_substitution_fails_the_script(shared_rig, run, text, rest):
    (shared_rig.work / "went-on").unlink(missing_ok=True)
    result, log = run(shared_rig.shell(text + rest, checks_substitutions=True))
    assert (result["outcome"], shared_rig.exists("went-on")) == ("error", False), log


@pytest.mark.parametrize("text", UNCHANGED)
def test_a_script_that_deals_with_its_failures_runs_as_in_plain_bash(shared_rig, run, text):
    def ending(is_checked):
        result, log = run(shared_rig.shell(text, checks_substitutions=is_checked))
        return result["outcome"], result["exit_code"], log

    assert ending(True) == ending(False)


def test_no_output_is_given_and_the_log_names_the_command_and_traps_clean_up(shared_rig, run):
    text = "trap 'echo one; echo two' EXIT\nexport rows=$(sh -c 'exit 7')"
    result, log = run(shared_rig.shell(text, outputs=["rows"], checks_substitutions=True))
    assert (result["exit_code"], result.get("outputs")) == (7, None)
    assert log.decode().splitlines() == [
        "dawnline: the substitution that starts with `sh -c 'exit 7'` failed with status 7; "
        "if it may fail, write `|| true` inside it",
        "one",
        "two",
    ]


def test_the_servers_own_bash_env_is_still_read(rig, monkeypatch):
    (rig.work / "startup").write_text("greet() { echo hello; }")
    monkeypatch.setenv("BASH_ENV", str(rig.work / "startup"))
    rig.engine().run(rig.shell("echo $(greet); bash -c greet", checks_substitutions=True))
    assert rig.log() == "hello\nhello\n"
