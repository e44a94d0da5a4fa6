"""Forecasts of a `Night`, made in this process."""

from dawnline.core.simulation.simulator import SimulatedResult
from dawnline.engine.forecasts.models import ForecastRequest
from dawnline.engine.forecasts.simulation import make_forecast

DAILY = "schedule: daily 02:00\n"


def minutes(number):
    return SimulatedResult(60 * number)


def forecaster(night):
    def forecast(subjects):
        state = night.state
        return make_forecast(
            night.connection, ForecastRequest(subjects, state.workers, "", state.timer_since, None), night.now
        )

    return forecast


def forecast_of(night, name, number):
    """The outlook of one instance, and its path as names."""
    key = night.key(name, number)
    forecast = forecaster(night)({key: night.slot(name, number)})
    outlook = forecast.instances[key]
    names = [
        f"{night.state.catalog.by_id[leg.workflow].version.name.name}.{leg.task}" for leg in forecast.path(outlook)
    ]
    night.forecast = forecast
    return outlook, names
