"""The final states of a statement. A fake HiveServer2 is used, because a real one cannot produce them on demand."""

import socket
import threading
from contextlib import closing, contextmanager, suppress

import pytest
from impala._thrift_gen.TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.transport.TSocket import TSocket
from thrift.transport.TTransport import TBufferedTransport, TTransportException

from dawnline.errors import InputError
from tests.connectors.sessions.conftest import Database

OK = ttypes.TStatus(ttypes.TStatusCode.SUCCESS_STATUS)
HANDLE = ttypes.THandleIdentifier(b"g" * 16, b"s" * 16)
STATES = ttypes.TOperationState


class Server:
    """An INSERT ends in the given state, and all else well."""

    def __init__(self, state):
        self._state, self._statement = state, ""
        operation = ttypes.TOperationHandle(HANDLE, ttypes.TOperationType.EXECUTE_STATEMENT, False)
        version = ttypes.TProtocolVersion.HIVE_CLI_SERVICE_PROTOCOL_V6
        self._answers = {
            "OpenSession": ttypes.TOpenSessionResp(OK, version, ttypes.TSessionHandle(HANDLE), {}),
            "ExecuteStatement": ttypes.TExecuteStatementResp(OK, operation),
            "GetLog": ttypes.TGetLogResp(OK, ""),
        }

    def __getattr__(self, name):
        def answer(request):
            self._statement = getattr(request, "statement", self._statement)
            if name == "GetOperationStatus":
                state = self._state if "INSERT" in self._statement else STATES.FINISHED_STATE
                return ttypes.TGetOperationStatusResp(OK, state)
            return self._answers.get(name) or getattr(ttypes, f"T{name}Resp")(OK)

        return answer


@contextmanager
def ending_in(state, folder):
    def serve():
        wire = TSocket()
        wire.setHandle(listener.accept()[0])
        protocol, processor = TBinaryProtocol(TBufferedTransport(wire)), TCLIService.Processor(Server(state))
        with closing(wire), suppress(TTransportException):
            while True:
                processor.process(protocol, protocol)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        with closing(Database("hive", f"hive://etl@127.0.0.1:{listener.getsockname()[1]}?auth=nosasl", folder)) as db:
            yield db


def test_a_statement_that_finishes_succeeds(tmp_path):
    with ending_in(STATES.FINISHED_STATE, tmp_path) as db:
        assert db.run("INSERT INTO t VALUES (1)") == {}


@pytest.mark.parametrize(
    ("state", "cause"),
    [(STATES.CANCELED_STATE, "CANCELED"), (STATES.CLOSED_STATE, "CLOSED"), (8, "the server's own time limit")],
)
def test_a_statement_that_the_server_gave_up_is_no_success(tmp_path, state, cause):
    with ending_in(state, tmp_path) as db, pytest.raises(InputError, match=cause):
        db.run("INSERT INTO t VALUES (1)")
