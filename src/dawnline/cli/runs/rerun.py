"""Commands for existing instances: rerun, resume and mark-success."""

from dataclasses import dataclass
from typing import Annotated

from typer import Option

from dawnline.cli.common.context import CliContext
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
    context: CliContext,
    *,
    chosen: InstanceSetOptions,
    rerun_options: RerunOptions,
    downstream: Annotated[bool, Option("--downstream", help="Also rerun the tasks downstream of --task.")] = False,
    submit_options: SubmitOptions,
) -> None:
    """Run instances again, or some of their tasks."""
    submit(context, "/reruns", {**chosen.fields(), **rerun_options.fields(), "downstream": downstream}, submit_options)


def resume(
    context: CliContext,
    *,
    chosen: InstanceSetOptions,
    rerun_options: RerunOptions,
    operation: OperationOption = None,
    submit_options: SubmitOptions,
) -> None:
    """Continue after a failure, a kill or a pause.

    Runs the tasks that are failed, blocked or cancelled, and their downstream tasks. Other tasks keep their outputs.
    """
    if operation is None:
        submit(context, "/resumptions", {**chosen.fields(), **rerun_options.fields()}, submit_options)
    elif chosen != InstanceSetOptions() or rerun_options != RerunOptions() or submit_options.dry_run:
        raise InputError("--operation resumes a whole operation as it was planned, and goes only with --detach")
    else:
        resume_operation(context, operation, submit_options)


def mark_success(
    context: CliContext,
    *,
    chosen: InstanceSetOptions,
    task: Tasks = None,
    output: Annotated[
        list[str] | None, Option(metavar="NAME=VALUE", help="A value for an output of a marked task.")
    ] = None,
    include_future: IncludeFuture = False,
    submit_options: SubmitOptions,
) -> None:
    """Record success without running, and resume blocked work.

    Use a range of dates to adopt data that another system has already built.
    """
    request = {**chosen.fields(), "tasks": listed(task), "outputs": given_values(output, "--output")}
    submit(context, "/marks", {**request, **due_fields(include_future)}, submit_options)
