"""Finds the stream that a request names. A stream that the caller may not see is reported as missing."""

from dawnline.actions.access.rights import Role
from dawnline.actions.common.read_context import ReadContext
from dawnline.actions.common.requests import SpaceRequest
from dawnline.errors import InputError, NotFoundError, did_you_mean
from dawnline.messages import Message
from dawnline.model.fields import Text, quote
from dawnline.store.services import streams
from dawnline.store.services.streams import StreamRow


class StreamRequest(SpaceRequest):
    stream: Text
    """`name`, or `space/name`."""


def visible_streams(context: ReadContext, space: str | None) -> list[StreamRow]:
    within = (each for each in streams.every(context.connection) if space in (None, each.space))
    return [each for each in within if context.caller.may_file("viewer", each.space, each.path)]


def find_stream(context: ReadContext, request: StreamRequest, role: Role = "viewer") -> StreamRow:
    space, _, name = request.stream.rpartition("/")
    known = visible_streams(context, space or request.space)
    matches = [each for each in known if each.name == name]
    if not matches:
        hint = did_you_mean(name, (each.name for each in known)) or Message("streams.not_found_hint")
        raise NotFoundError(Message("streams.not_found", name=quote(request.stream), hint=hint))
    if len(matches) > 1:
        names = [f"{each.space}/{name}" for each in matches]
        raise InputError(Message("streams.ambiguous", name=quote(name), names=names))
    context.caller.require_file(role, matches[0].space, matches[0].path)
    return matches[0]


def require_version(stream: StreamRow, number: int) -> int:
    if not 1 <= number <= stream.latest:
        raise NotFoundError(Message("streams.no_version", stream=stream.name, number=number, latest=stream.latest))
    return number
