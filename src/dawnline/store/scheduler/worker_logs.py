"""The logs that workers send. They are in the database, since servers share no disk."""

from sqlalchemy import Connection, func, select

from dawnline.store.schema import tables as t

_c = t.log_piece.c
_END = _c.start + func.length(_c.data)


def size(connection: Connection, attempt: int) -> int:
    end = select(_END).where(_c.attempt_id == attempt).order_by(_c.start.desc()).limit(1)
    return connection.scalar(end) or 0


def append(connection: Connection, attempt: int, offset: int, data: bytes, limit: int) -> int:
    """Adds the new part of a piece, which may be a repeat or follow a gap. Returns the log's size.

    Pieces that lie wholly between the first and the last half of `limit` are dropped.
    """
    start, end = max(size(connection, attempt), offset), offset + len(data)
    if start >= end:
        return size(connection, attempt)
    connection.execute(t.log_piece.insert(), {"attempt_id": attempt, "start": start, "data": data[start - offset :]})
    if end > limit:
        head, tail = limit // 2, end - limit // 2
        middle = (_c.attempt_id == attempt, _c.start.between(head, tail), tail >= _END)
        connection.execute(t.log_piece.delete().where(*middle))
    return end


class StoredLog:
    """Read it within one transaction."""

    def __init__(self, connection: Connection, attempt: int) -> None:
        self._connection = connection
        self._is_own = _c.attempt_id == attempt
        self.size = size(connection, attempt)

    def read(self, offset: int, limit: int) -> tuple[int, bytes]:
        scalar = self._connection.scalar
        before = scalar(select(func.max(_c.start)).where(self._is_own, _c.start <= offset)) or 0
        holding = select(_c.start).where(self._is_own, _c.start >= before, offset < _END).order_by(_c.start).limit(1)
        if (first := scalar(holding)) is None:
            return offset, b""
        start, data = max(first, offset), bytearray()
        query = select(_c.start, _c.data).where(self._is_own, _c.start >= first, _c.start < start + limit)
        for piece in self._connection.execute(query.order_by(_c.start)).all():
            if piece.start == first + len(data):
                data += piece.data
        return start, bytes(data[start - first : start - first + limit])
