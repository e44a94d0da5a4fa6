"""A server with two spaces, and users who call it. The methods at the end prepare the requests of `routes.py`."""

from base64 import b64encode
from datetime import date, timedelta
from functools import cached_property
from itertools import count
from textwrap import dedent

from tests.e2e.harness import DAY, eventually
from tests.project.excel.books import book
from tests.project.loading import load_project

PASSWORD = "correct horse"
NOOP = "tasks: {t: {noop: true}}"


STREAM = "savepoints: file:///state\nparams_env: {key: NO_SUCH_SECRET}\nflink_sql: INSERT INTO t SELECT 1"
"""It cannot be started, so it needs no cluster."""


class Person:
    def __init__(self, api, name, token):
        self.name, self.token, self._api = name, token, api

    def send(self, method, path, fields=None):
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        prefix = "" if path in ("/healthz", "/readyz", "/metrics") else "/api/v1"
        return self._api.bare(
            method, prefix + path, headers=headers, **{"params" if method == "GET" else "json": fields}
        )

    def get(self, path, /, **query):
        return self._answer(self.send("GET", path, query), 200)

    def post(self, path, body=None):
        return self._answer(self.send("POST", path, body), 200)

    def refused(self, status, method, path, fields=None):
        return self._answer(self.send(method, path, fields), status)["error"]

    @staticmethod
    def _answer(response, status):
        assert response.status_code == status, response.text
        return response.json()


class Team:
    def __init__(self, project):
        self.project, self.api, self._numbers = project, project.api, count(1)
        self.admin, self.nobody = Person(self.api, "admin", self.api.token), Person(self.api, "", None)
        for name in ("job", "spare", "cold", "switch"):
            project.workflow(name, NOOP)
        project.workflow("broken", "tasks: {t: {shell: exit 1}}")
        own_address = self.api.url.replace("http", "flink")
        project.write("dawnline.yaml", f"trusted: true\nconnections: {{flink: {{url: '{own_address}'}}}}")
        for name in ("job", "spare"):
            project.write(f"streams/{name}.yaml", STREAM)
        project.run("apply")
        self.admin.post("/publications", self.publication("other", elsewhere=NOOP))
        self.operation = self.api.run("job")
        self.api.finish(self.operation)

    def fresh(self):
        return f"n{next(self._numbers)}"

    def day(self):
        return str(date(2020, 1, 1) + timedelta(next(self._numbers)))

    def person(self, is_admin=False, **roles):
        """Their roles are by space."""
        name = self.api.post("/users", {"name": self.fresh(), "password": PASSWORD, "is_admin": is_admin})["name"]
        for space, role in roles.items():
            self.api.post("/members", {"space": space, "user": name, "role": role})
        return Person(self.api, name, self.api.post("/tokens", {"name": "cli", "user": name})["token"])

    def grant(self, person, level, kind, name, space="default"):
        self.api.post("/grants", {"space": space, "user": person.name, "kind": kind, "name": name, "level": level})

    def audit(self, **query):
        return self.api.get("/audit", **query)["items"]

    def publication(self, space="default", /, **workflows):
        """What `apply` would send of some workflows, with the space's settings as they are."""
        root = self.project.root.parent / self.fresh()
        (root / "workflows").mkdir(parents=True)
        (root / "dawnline.yaml").write_text(f"space: {space}")
        for name, text in (workflows or {self.fresh(): NOOP}).items():
            (root / "workflows" / f"{name}.yaml").write_text(dedent(text))
        project = load_project(root)
        return {
            "space": self.api.get("/inventory", space=space)["space"] or project.space.model_dump(mode="json"),
            "workflows": {
                name: {"path": each.path, "definition": each.definition.model_dump(mode="json", by_alias=True)}
                for name, each in project.workflows.items()
            },
        }

    def edit(self, path=None, text=NOOP):
        path = path or f"workflows/{self.fresh()}.yaml"
        before = self.admin.send("GET", "/draft", {"path": path}).json().get("hash")
        return {"path": path, "content": text and b64encode(dedent(text).encode()).decode(), "replaces": before}

    def drafted_stream(self):
        path = self.api.post("/drafts", self.edit(f"streams/{self.fresh()}.yaml", STREAM))["path"]
        return {"path": path, "digest": self.api.get("/stream/draft", path=path)["digest"]}

    def drafted(self):
        self.api.post("/drafts", self.edit(f"workflows/{(name := self.fresh())}.yaml"))
        return {"workflows": [name]}

    def pulled(self):
        draft = self.api.post("/drafts", self.edit())
        return {"files": {draft["path"]: draft["hash"]}}

    def committed(self):
        draft = self.api.post("/drafts", self.edit(self.fresh()))
        self.api.post("/draft/revisions", commit := {"path": draft["path"], "hash": draft["hash"], "message": "first"})
        return commit

    def reversion(self):
        commit = self.committed()
        return {"path": commit["path"], "replaces": commit["hash"], "number": 1}

    def workbook(self):
        name = self.fresh()
        sheets = {"作业": [["作业名称"], [name]], "任务": [["作业名称", "任务名称", "任务类型"], [name, "t", "noop"]]}
        return {"content": b64encode(book(sheets)).decode()}

    def timed(self):
        name = self.fresh()
        self.admin.post("/publications", self.publication(**{name: f"schedule: yearly 01-31 02:00\n{NOOP}"}))
        return {"workflows": [name]}

    def switched(self, verb):
        request = {"workflows": ["switch"]}
        if verb == "unfreeze":
            self.api.post("/workflows/freeze", request)
        self.api.post(f"/workflows/{verb}", request)
        return request

    def ran(self, workflow="spare"):
        self.api.finish(self.api.run(workflow, day := self.day()))
        return {"workflows": [workflow], "date": day}

    def failed(self):
        return self.ran("broken")

    def held(self):
        self.api.post("/workflows/freeze", {"workflows": ["cold"]})
        self.api.run("cold", day := self.day())
        eventually(lambda: self.api.instances("cold", state="frozen", **{"from": day, "to": day}))
        return {"workflows": ["cold"], "date": day}

    @cached_property
    def attempt(self):
        return self.api.task("broken", date=self.failed()["date"])["history"][0]["id"]

    def postponed(self, verb=None):
        operation = self.api.backfill("spare", day := self.day(), day, start_at="2099-01-01 00:00")
        if verb:
            self.api.post(f"/operations/{operation}/{verb}")
        return {"operation": operation}

    def setting(self, named=True, **fields):
        return {"replaces": self.api.get("/settings")["hash"], **({"name": self.fresh()} if named else {}), **fields}

    def rezoned(self):
        """Between two names of one zone, so that no slot moves."""
        return self.setting(
            named=False, timezone="Etc/UTC" if self.api.get("/settings")["timezone"] == "UTC" else "UTC"
        )

    def secret(self):
        return {"name": self.api.post("/secrets", {"name": self.fresh().upper(), "value": "hush-hush"})["name"]}

    def report(self):
        place = dict.fromkeys(("files", "workdir", "python", "user_home"), "/nowhere")
        return {"worker": {"id": "0" * 16, "name": "w", "queue": "q", "slots": 1, "patience": 9, "place": place}}

    def worker_token(self):
        return {"name": self.api.post("/tokens", {"name": self.fresh(), "queues": ["q"]})["name"]}

    def triggered(self):
        operation = self.api.post("/triggers/default/job", {"date": DAY, "idempotency_key": "walk"})["operation"]
        return {"space": "default", "workflow": "job", "operation": operation}

    @cached_property
    def extra(self):
        """A user who calls nothing."""
        return self.person().name
