"""Commands that act on instances as they are: rerun, resume and mark-success."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from dawnline.cli.common.options import InstanceSetOptions, given_values, listed
from dawnline.cli.common.output import Record
from dawnline.cli.runs.operations import OperationOption, resume_operation
from dawnline.cli.runs.submit import IncludeFuture, RunOptions, SubmitOptions, due_fields, submit
from dawnline.errors import InputError

Tasks = Annotated[list[str] | None, Option("--task", metavar="TASK", help="Only this task. Repeat it for more.")]


@dataclass(frozen=True)
class RerunOptions(RunOptions):
    task: Tasks = None
    latest: Annotated[bool, Option("--latest", help="Run the online version, if that is newer.")] = False
    original: Annotated[bool, Option("--original", help="Run the version that the instance ran.")] = False

    def fields(self) -> Record:
        if self.latest and self.original:
            raise InputError("--latest and --original contradict each other; keep one")
        latest = self.latest if self.latest or self.original else None
        return {**super().fields(), "tasks": listed(self.task), "latest": latest}


def rerun(
    *,
    chosen: InstanceSetOptions,
    amendment: RerunOptions,
    downstream: Annotated[bool, Option("--downstream", help="Also the tasks that follow --task.")] = False,
    submit_options: SubmitOptions,
) -> None:
    """Run instances again, or some of their tasks."""
    submit("/reruns", {**chosen.fields(), **amendment.fields(), "downstream": downstream}, submit_options)


def resume(
    *,
    chosen: InstanceSetOptions,
    amendment: RerunOptions,
    operation: OperationOption = None,
    submit_options: SubmitOptions,
) -> None:
    """Go on from a failure, a kill or a pause.

    Runs the tasks that are failed, blocked or cancelled, and what follows them. The others keep their outputs.
    """
    if operation is None:
        submit("/resumptions", {**chosen.fields(), **amendment.fields()}, submit_options)
    elif chosen != InstanceSetOptions() or amendment != RerunOptions() or submit_options.dry_run:
        raise InputError("--operation resumes a whole operation as it was planned, and goes only with --detach")
    else:
        resume_operation(operation, submit_options)


def mark_success(
    *,
    chosen: InstanceSetOptions,
    task: Tasks = None,
    output: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A value for an output of a marked task.")
    ] = None,
    include_future: IncludeFuture = False,
    submit_options: SubmitOptions,
) -> None:
    """Record success without running, and resume what was blocked.

    Over a range of dates, it adopts history that exists already.
    """
    request = {**chosen.fields(), "tasks": listed(task), "outputs": given_values(output, "--output")}
    submit("/marks", {**request, **due_fields(include_future)}, submit_options)
