"""Sending a job to Flink exactly once. Its id is on disk before it is sent, and Flink takes no id twice."""

from collections.abc import Collection
from uuid import uuid4

from dawnline.connectors.flink.rest_client import ENDED, FlinkCluster, RefusedError
from dawnline.engine.streams.job_package import JobPackage, job_name
from dawnline.engine.streams.job_poller import JobPoller
from dawnline.engine.streams.start_options import StartOptions
from dawnline.errors import InputError
from dawnline.store.services.streams import StreamRow

_DUPLICATE = ("DuplicateApplicationSubmissionException", "DuplicateJobSubmissionException")


def refuse_twin(cluster: FlinkCluster, stream: StreamRow, earlier: Collection[str]) -> None:
    """Such as one that was given up for lost, or that a restored backup does not know."""
    for id_, (name, state) in cluster.jobs().items():
        if state not in ENDED and (id_ in earlier or name == job_name(stream)):
            raise InputError(
                f"the cluster runs {job_name(stream)} already, as the job {id_}, which is not followed here; "
                "stop that with a savepoint in Flink, and start from it with --savepoint"
            )


def refuse_outdated(cluster: FlinkCluster, folder: str, origin: str, earlier: Collection[str]) -> None:
    """A restored backup does not know the jobs that have run since, whose records would be written again."""
    if (newest := cluster.newest_snapshot(folder)) is None:
        return
    job, name = newest.path.split("/")[-2:]
    if job not in earlier and not origin.rstrip("/").endswith(f"{job}/{name}"):
        raise InputError(
            f"a job that is not known here, as after a backup is restored, has left a newer state than {origin}; "
            f"go on from that with --savepoint {newest.path}, or name the older one"
        )


def is_submitted(follower: JobPoller) -> bool:
    """After a crash. It may even have run, and been forgotten by a cluster that has restarted too."""
    cluster, job = follower.cluster, follower.job
    cluster.remove_jars(job.flink_id)
    if cluster.report(job.flink_id):
        follower.ledger.note(job, state="starting")
        return True
    if cluster.newest_snapshot(follower.folder):
        follower.look()
        return True
    return False


def submit(follower: JobPoller, package: JobPackage) -> None:
    cluster, job, ledger = follower.cluster, follower.job, follower.ledger
    options = {
        "entryClass": package.program.entry,
        "savepointPath": job.restored_from,
        "allowNonRestoredState": StartOptions.model_validate_json(job.terms).drop_unmatched,
    }
    try:
        is_program = package.program.definition.stream.flink_jar is not None
        settings = cluster.with_one_job_listener(package.settings) if is_program else package.settings
        cluster.run(package.jar, job.flink_id, package.program.args, settings, **options)
    except RefusedError as error:
        is_duplicate = any(each in error.trace for each in _DUPLICATE)
        if is_duplicate and job.state == "submitting":
            return  # The earlier request has got there after all.
        if not (is_duplicate or cluster.report(job.flink_id)):
            ledger.end(job, "rejected", str(error), {})
        else:  # It could not restore, or its program failed after starting it. It is not left running.
            message = "the program starts more than one job, and a stream is one" if is_duplicate else str(error)
            ledger.note(job, state="starting", stop="give_up", stop_id=uuid4().hex, message=message)
    else:
        ledger.note(job, state="starting", silent_since=None, message="")
