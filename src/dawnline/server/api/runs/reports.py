"""Forecasts and reports. Each covers only the workflows that the caller may see."""

from typing import Annotated

from fastapi import APIRouter, Query

from dawnline.actions.common.requests import SpaceRequest
from dawnline.actions.common.responses import Page, PlannedInstance
from dawnline.actions.queries.instances import attention
from dawnline.actions.queries.reports import forecasts, upcoming
from dawnline.actions.queries.reports import totals as reports
from dawnline.server.api.context import Running

router = APIRouter(tags=["reports"])


@router.get("/attention")
def needs_attention(app: Running, query: Annotated[attention.AttentionQuery, Query()]) -> attention.AttentionList:
    """What needs an operator now, by root cause, the gravest first."""
    return attention.needs_attention(app, query)


@router.get("/forecast")
def forecast(app: Running, query: Annotated[forecasts.ForecastQuery, Query()]) -> forecasts.ForecastView:
    """When today's instances will have succeeded. It takes a second or more, unless one has just been made."""
    return forecasts.forecast(app, query)


@router.get("/reports/totals")
def totals(app: Running, query: Annotated[SpaceRequest, Query()]) -> reports.Totals:
    return reports.totals(app, query)


@router.get("/reports/results")
def results_by_day(app: Running, query: Annotated[reports.ResultQuery, Query()]) -> list[reports.DayResults]:
    """The latest states of the instances of each business date; by default, of the last 14."""
    return reports.results_by_day(app, query)


@router.get("/reports/tasks")
def task_reports(app: Running, query: Annotated[reports.TaskQuery, Query()]) -> list[reports.TaskReport]:
    """Each task's recent durations, queue times and rows, backfills included."""
    return reports.task_reports(app, query)


@router.get("/reports/calendar")
def calendar(app: Running, query: Annotated[upcoming.CalendarQuery, Query()]) -> list[upcoming.CalendarDay]:
    return upcoming.calendar(app, query)


@router.get("/reports/slots")
def slots_of_day(app: Running, query: Annotated[upcoming.DayQuery, Query()]) -> Page[PlannedInstance]:
    """Those that have yet to fire on one day of the calendar, in order."""
    return upcoming.slots_of_day(app, query)
