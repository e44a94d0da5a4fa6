"""After `apply`, edits on the canvas and `pull`, only the edited lines of a file differ."""

import random
from difflib import SequenceMatcher

import pytest

from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.yaml.patch import read_plain

TEXTS = ["echo 你好", "echo 'a: b' # c", "echo one\necho two\n", "no", "0123", 'echo "${HOME}" [x]', "  echo  "]
EDGES = ["success", "failure", "finished", "trigger"]


def written(rng):
    """Each line, with the task and the key that it belongs to. A comment of its own belongs to nothing."""
    step, lines = " " * rng.choice([2, 4]), [("# 订单", None), ("", None), ("schedule:   'daily 02:00'  # early", None)]
    lines.append(("tasks:", None))
    for number in range(rng.randint(3, 7)):
        name = f"t{number}"
        lines += [("", None)] * rng.randint(0, 1) + [(f"{step}# About {name}.", None)] * rng.randint(0, 1)
        if rng.random() < 0.25:
            lines.append((f"{step}{name}: {{shell: date,  retry: 2}}  # short", (name, "*")))
            continue
        script = rng.choice([['shell: "date"   # now'], ["shell: |", f"{step}date", f"{step}# not YAML's"]])
        entries = {"shell": script, "timeout": ["timeout: 1h30m  # slow"], "retry": ["retry:", f"{step}times: 3"]}
        if number:
            entries["after"] = rng.choice([["after: t0"], ["after: [t0]  # first"], ["after:", "- t0"]])
        lines.append((f"{step}{name}:  # the task", (name, "name")))
        for key in rng.sample(list(entries), len(entries)):
            lines += ((f"{step * 2}{line}", (name, key)) for line in entries[key])
    return [*lines, ("# The end.", None)]


def edit(rng, tasks, renames):
    """Changes the tasks, and gives the lines that may differ for it, and how many may be added."""
    name = rng.choice([each for each in tasks if each != "t0"])
    first = next((old for old, new in renames.items() if new == name), name)
    match rng.choice(["script", "move", "edge", "unset", "add", "rename", "remove", "layout"]):
        case "script":
            tasks[name]["shell"] = rng.choice(TEXTS)
            return {(first, "shell"), (first, "*")}, 3
        case "move":
            tasks[name]["position"] = [str(rng.randint(-500, 500)), "40"]
            return {(first, "*")}, 1
        case "layout":
            for number, task in enumerate(tasks.values()):
                task["position"] = [str(number), "0"]
            return {(f"t{number}", "*") for number in range(7)}, len(tasks)
        case "edge":
            tasks[name]["after"] = {"t0": rng.choice(EDGES)}
            return {(first, "after"), (first, "*")}, 1
        case "unset":
            tasks[name].pop("retry", None)
            return {(first, "retry"), (first, "*")}, 1
        case "add":
            tasks[f"new{rng.getrandbits(30)}"] = {"shell": rng.choice(TEXTS), "after": ["t0"]}
            return set(), 5
        case "rename":
            renames[first] = f"新{rng.getrandbits(30)}"
            renamed = {renames[first] if each == name else each: task for each, task in tasks.items()}
            tasks.clear()
            tasks.update(renamed)
            return {(first, "name"), (first, "*")}, 1
    if len(tasks) > 2:
        del tasks[name]
        renames.pop(first, None)
    return {(first, key) for key in ("name", "*", "shell", "timeout", "retry", "after")}, 0


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_pull_changes_only_the_edited_lines(site, ending):
    rng = random.Random(ending)
    files = {f"workflows/w{number}.yaml": written(rng) for number in range(60)}
    (site.root / "workflows").mkdir(exist_ok=True)
    for path, lines in files.items():
        (site.root / path).write_bytes("".join(line + ending for line, _ in lines).encode())
    site.run("apply")
    wanted, touched, room = {}, {path: set() for path in files}, dict.fromkeys(files, 0)
    for path in files:
        draft = site.get("/draft/text", path=path)
        renames = {}
        for _ in range(rng.randint(1, 4)):
            owners, added = edit(rng, draft["document"]["tasks"], renames)
            touched[path] |= owners
            room[path] += added
        wanted[path] = draft["document"]
        fields = {"text": draft["text"], "document": draft["document"], "renames": renames}
        site.post("/draft/text", path=path, replaces=draft["hash"], **fields)
    site.run("pull")
    for path, lines in files.items():
        text = (site.root / path).read_bytes().decode()
        document, after = read_plain(SourceFile(path, text)), text.split(ending)[:-1]
        assert (document, list(document["tasks"])) == (wanted[path], list(wanted[path]["tasks"])), text
        assert not any("\n" in line for line in after)
        kept, rest = [line for line, owner in lines if owner not in touched[path]], iter(after)
        assert all(line in rest for line in kept), text  # Each is there, to the byte and in its order.
        same = SequenceMatcher(None, [line for line, _ in lines], after, autojunk=False).get_matching_blocks()
        assert len(after) - sum(block.size for block in same) <= room[path], text
    site.run("check")
