from celery.backends.base import DisabledBackend

from dawnline.execution.executors import broker


def test_the_variables_of_another_celery_program_change_nothing(monkeypatch):
    for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
        monkeypatch.setenv(f"CELERY_{name}", "redis://127.0.0.1:1/9")
    app = broker._app("redis://127.0.0.1:2/0")
    assert app.connection_for_read().port == app.connection_for_write(url=None).port == 2
    assert isinstance(app.backend, DisabledBackend)
