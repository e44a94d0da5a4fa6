"""A stream's stored statuses can be shown in any language."""

from dawnline.messages import Message, localize
from dawnline.store.database import open_database
from dawnline.store.schema import tables as t
from dawnline.store.services import streams


def test_a_stored_status_keeps_its_code_until_it_is_replaced(tmp_path):
    database, why = open_database(tmp_path / "state.db"), Message("streams.finished", number=1)
    with database.begin() as connection:
        connection.execute(t.space.insert().values(name="sales", settings="{}"))
        streams.add(connection, streams.StreamRow(1, "sales", "s", "streams/s.yaml", 1, 1, True))
        streams.add_job(connection, streams.StreamJobRow("job", 1, 1, 1, "ann", 0, "{}"))
        streams.change(connection, 1, no_state=why)
        streams.change_job(connection, "job", message=why)
        streams.change_job(connection, "job", restarts=1)
        (stream,), (job,) = streams.every(connection), streams.unended(connection)
        assert localize(stream.no_state, "zh") == localize(job.message, "zh") == "实例 1 已读完全部输入并结束"

        streams.change(connection, 1, no_state=None)
        streams.change_job(connection, "job", message="from Flink")
        (stream,), (job,) = streams.every(connection), streams.jobs(connection, 1, None, 1)
        assert (stream.no_state, localize(job.message, "zh")) == (None, "from Flink")
    database.dispose()
