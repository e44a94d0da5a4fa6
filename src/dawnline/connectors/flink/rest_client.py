"""A client for a JobManager's REST API."""

import re
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple, Self
from uuid import uuid4

import httpx

from dawnline.connectors.flink.definition import HIDDEN, OLD_KEYS
from dawnline.connectors.flink.jars import ONE_JOB_LISTENER, class_path, main_class, runner_jar
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.connections import address_of
from dawnline.tls import client_context

ENDED = ("FINISHED", "FAILED", "CANCELED")
CACHE_SECONDS = 3
_ANSWER = re.compile(r"dawnline-answer<(.*)>")
_SECONDS, _SUBMISSION_SECONDS = 10, 300
_MAX_FAILURES = 10
_LISTENERS = "execution.job-listeners"
_OLDEST, _NEWEST_MAJOR = (1, 18), 2
_CAUSE = re.compile(r"^Caused by: ", re.MULTILINE)
_PACKAGE = re.compile(r"\b(?:[a-z]\w*\.)+(?=[\w$]+(?:Exception|Error)\b)")
_DETAILS = re.compile(
    r"^(\s+at |\s+\.\.\. \d+ |\s*Suppressed: |Was expecting|Supported options|Available factory|Table options are)",
    re.MULTILINE,
)
_POSITIONS = (re.compile(r"line \d+, column \d+"), re.compile(r"the statement on line \d+"))
_MAX_CHARACTERS = 400


class UnreachableError(Exception):
    """There was no response, or it did not come from Flink. The request may or may not have taken effect."""


class RefusedError(InputError):
    def __init__(self, message: str, trace: str) -> None:
        super().__init__(message)
        self.trace = trace
        """Never show the trace. Its secrets are not masked, because masking could also change a path or a name."""


class ClusterOverview(NamedTuple):
    version: str
    slots: int
    free_slots: int


class JobFailure(NamedTuple):
    time: float
    reason: str


class JobSnapshot(NamedTuple):
    """A checkpoint, or the savepoint of a stop."""

    path: str
    time: float
    is_savepoint: bool


class StopResult(NamedTuple):
    """Both fields are None while the stop is in progress."""

    savepoint: str | None
    failure: str | None


class JobStatus(NamedTuple):
    state: str
    """The state as Flink names it."""
    is_working: bool
    """All tasks of the job have restored their state and are running."""
    ended: float | None
    restarts: int
    checkpoints: int
    snapshot: JobSnapshot | None
    """The latest checkpoint or stop savepoint of this job."""
    faults: list[JobFailure]
    """The newest first."""


class FlinkCluster:
    def __init__(self, url: str, password: str | None = None, secrets: Collection[str] | None = ()) -> None:
        """`secrets` are masked in every error. None means that the job has secrets whose values are not known."""
        self._secrets = None if secrets is None else sorted(secrets, key=len, reverse=True)
        address = address_of(url)
        scheme = "https" if address.options.get("ssl", "").lower() == "true" else "http"
        self._url = httpx.URL(scheme=scheme, host=address.host, port=address.port or 8081)
        base = self._url.join(f"/{address.database or ''}")
        auth = (address.user, password or "") if address.user else None
        self._client = httpx.Client(
            base_url=base, auth=auth, timeout=_SECONDS, verify=client_context(), trust_env=False
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def overview(self) -> ClusterOverview:
        """Refuses an unsupported Flink version. A job that already runs there can still be polled and stopped."""
        found = self._request("GET", "overview")
        require_supported(found["flink-version"])
        return ClusterOverview(found["flink-version"], found["slots-total"], found["slots-available"])

    def jobs(self) -> dict[str, tuple[str, str]]:
        """Returns the name and state of each job that the cluster remembers, by job id."""
        return {each["jid"]: (each["name"], each["state"]) for each in self._request("GET", "jobs/overview")["jobs"]}

    def report(self, job: str) -> JobStatus | None:
        """Returns None for an unknown job. Each part may be `CACHE_SECONDS` old, even after the job has ended."""
        try:
            found = self._request("GET", f"jobs/{job}")
        except RefusedError as error:
            if job in self.jobs():
                raise UnreachableError(Message("flink.no_job_report", error=error)) from None
            return None
        checkpoints = self._request("GET", f"jobs/{job}/checkpoints", unless="Checkpointing has not been enabled")
        history = self._request("GET", f"jobs/{job}/exceptions", params={"maxExceptions": _MAX_FAILURES})
        faults = [
            JobFailure(each["timestamp"] / 1000, self._reason(each["stacktrace"]))
            for each in history["exceptionHistory"]["entries"]
        ]
        has_ended, states = found["state"] in ENDED, {each["status"] for each in found["vertices"]}
        metrics = [] if has_ended else self._request("GET", f"jobs/{job}/metrics", params={"get": "numRestarts"})
        return JobStatus(
            state=found["state"],
            is_working=found["state"] == "RUNNING" and states <= {"RUNNING", "FINISHED"},
            ended=found["end-time"] / 1000 if has_ended else None,
            restarts=max([len(faults) - (found["state"] == "FAILED"), *(int(each["value"]) for each in metrics)]),
            checkpoints=checkpoints["counts"]["completed"] if checkpoints else 0,
            snapshot=_latest(checkpoints["latest"]) if checkpoints else None,
            faults=faults,
        )

    def run(self, jar: bytes, job: str, args: Sequence[str], settings: Mapping[str, str], **options: object) -> None:
        """Safe to repeat, because Flink refuses a known job id. The jar may hold secrets, so it is then deleted."""
        files = {"jarfile": (f"dawnline-{job}.jar", jar, "application/x-java-archive")}
        request = {"jobId": job, "programArgsList": args, "flinkConfiguration": with_old_keys(settings), **options}
        uploaded = self._request("POST", "jars/upload", files=files, timeout=_SUBMISSION_SECONDS)
        name = uploaded["filename"].rpartition("/")[2]
        try:
            self._request("POST", f"jars/{name}/run", json=request, timeout=_SUBMISSION_SECONDS)
        finally:
            with suppress(RefusedError, UnreachableError):
                self._request("DELETE", f"jars/{name}")

    def with_one_job_listener(self, settings: Mapping[str, str]) -> dict[str, str]:
        """Adds Dawnline's listener. A job's listeners replace the cluster's, so the cluster's are added too."""
        own = {each["key"]: each["value"] for each in self._request("GET", "jobmanager/config")}
        listeners = re.findall(r"[\w.$]+", settings.get(_LISTENERS, own.get(_LISTENERS, "")))
        return {**settings, _LISTENERS: ";".join([*listeners, ONE_JOB_LISTENER])}

    def remove_jars(self, job: str) -> None:
        """Deletes the job's uploaded jars that a crash has left behind."""
        for each in self._request("GET", "jars")["files"]:
            if job in each["name"]:
                self._request("DELETE", f"jars/{each['id']}")

    def ask_runner(self, runner: bytes, args: Sequence[str], settings: Mapping[str, str]) -> str:
        """Runs the runner jar to get an answer from the cluster. It starts no job."""
        try:
            self.run(runner, uuid4().hex, args, settings)
        except RefusedError as error:
            if answer := _ANSWER.search(error.trace):
                return answer[1]
            raise
        raise UnreachableError(Message("flink.no_answer_from_jar"))

    def stop(self, job: str, trigger: str, folder: str) -> None:
        """Stops with a savepoint. It does not drain, because that would close windows that the next start continues."""
        request = {"targetDirectory": folder, "drain": False, "triggerId": trigger}
        self._request("POST", f"jobs/{job}/stop", json=request)

    def stop_result(self, job: str, trigger: str) -> StopResult | None:
        """Returns None if the cluster never got the stop request, or no longer remembers it."""
        try:
            operation = self._request("GET", f"jobs/{job}/savepoints/{trigger}").get("operation") or {}
        except RefusedError:
            return None
        cause = operation.get("failure-cause")
        return StopResult(operation.get("location"), cause and self._reason(cause["stack-trace"]))

    def newest_snapshot(self, folder: str) -> JobSnapshot | None:
        """Looks in the cluster's file system, which is always current and survives a restart of the JobManager."""
        entries = (
            each.split(" ", 1) for each in self.ask_runner(runner_jar(), ["list", folder], {}).split("\t") if each
        )
        found = [
            JobSnapshot(path, int(time) / 1000, "/savepoint-" in path[path.rfind("/") :]) for time, path in entries
        ]
        return max(found, key=lambda each: (each.time, each.is_savepoint, len(each.path), each.path), default=None)

    def check_savepoint(self, url: str) -> None:
        """Refuses a savepoint or checkpoint whose metadata the cluster cannot find or read."""
        self.ask_runner(runner_jar(), ["savepoint", url], {})

    def make_folder(self, url: str) -> None:
        self.ask_runner(runner_jar(), ["folder", url], {})

    def check_main_class(self, jar: bytes, name: str | None) -> None:
        """Loads the class without running it. `name` is by default the one in the jar's manifest."""
        self.ask_runner(runner_jar((), class_path(jar)), ["class", name or main_class(jar)], {})

    def cancel(self, job: str) -> None:
        self._request("PATCH", f"jobs/{job}", params={"mode": "cancel"})

    def _request(self, method: str, path: str, unless: str | None = None, **options: Any) -> Any:
        try:
            response = self._client.request(method, path, **options)
        except httpx.HTTPError as error:
            raise UnreachableError(Message("flink.no_response", url=self._url, error=error)) from None
        try:
            answer = response.json()
            trace = "\n".join(answer["errors"]) if response.is_error else None
        except (ValueError, KeyError, TypeError):
            raise UnreachableError(Message("flink.not_flink", url=self._url, status=response.status_code)) from None
        if response.status_code == httpx.codes.SERVICE_UNAVAILABLE:
            raise UnreachableError(Message("flink.not_ready", url=self._url, error=self._reason(trace or "")))
        if trace is None or (unless and unless in trace):
            return None if trace else answer
        raise RefusedError(self._reason(trace), trace)

    def _reason(self, trace: str) -> str:
        if self._secrets is None:
            return Message("flink.reason_hidden", exception=reason(trace).partition(" ")[0])
        for secret in self._secrets:
            trace = trace.replace(secret, HIDDEN).replace(secret.replace("'", "''"), HIDDEN)
        return reason(trace)


def _latest(latest: Mapping[str, Any]) -> JobSnapshot | None:
    """Ignores a savepoint that a user took while the job ran, because that user may delete it."""
    savepoint = latest["savepoint"]
    found = [latest["completed"], savepoint if savepoint and savepoint["checkpoint_type"] == "SYNC_SAVEPOINT" else None]
    if (newest := max(filter(None, found), key=lambda each: each["id"], default=None)) is None:
        return None
    return JobSnapshot(newest["external_path"], newest["latest_ack_timestamp"] / 1000, newest["is_savepoint"])


def require_supported(version: str) -> None:
    """A vendor's version may have any suffix, as in `1.20-vvr-11.1`."""
    match = re.match(r"(\d+)\.(\d+)", version)
    numbers = (int(match[1]), int(match[2])) if match else (0, 0)
    if numbers < _OLDEST or numbers[0] > _NEWEST_MAJOR:
        raise InputError(Message("flink.unsupported_version", version=version))


def with_old_keys(settings: Mapping[str, str]) -> dict[str, str]:
    """Adds each setting's old name. This is safe: Flink ignores unknown keys, and prefers the new name."""
    return {**settings, **{old: settings[new] for new, old in OLD_KEYS.items() if new in settings}}


def reason(trace: str) -> str:
    """Returns the last cause on one line, without the lists that Flink appends, and with any position in the SQL."""
    last = " ".join(_PACKAGE.sub("", _DETAILS.split(_CAUSE.split(trace)[-1])[0]).split())
    last = last if len(last) <= _MAX_CHARACTERS else f"{last[:_MAX_CHARACTERS]}…"
    place = next((found[0] for pattern in _POSITIONS if (found := pattern.search(trace))), "")
    return last if place in last else Message("flink.reason_at", reason=last, position=place)
