"""Checks requests against `access.trust_rules`, using the stored settings of their space."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice

from dawnline.actions.access import trust_rules
from dawnline.actions.access.rights import LOCAL_ADMIN
from dawnline.actions.common.read_context import ReadContext
from dawnline.connectors.flink.definition import Stream, StreamDefinition
from dawnline.core.state.workflows import Version
from dawnline.errors import ForbiddenError, InputError
from dawnline.messages import Message, join
from dawnline.model.definitions.space import Space
from dawnline.model.definitions.workflow import Workflow
from dawnline.store.accounts import secrets
from dawnline.store.queries import reads, workflow_lists
from dawnline.store.scheduler import publishing
from dawnline.store.scheduler.drafts import Draft
from dawnline.store.services import streams

_MOST_REASONS = 20


def check_space(context: ReadContext, space: Space, *, force: bool = False) -> Space:
    """Returns the settings to store, or refuses them."""
    spaces = reads.spaces(context.connection)
    stored = spaces.get(space.name)
    before, after = stored and stored.for_environment(context.environment), space.for_environment(context.environment)
    if context.caller.is_admin:
        if before and not force:
            unguarded = trust_rules.left_unguarded(before, after, _published_by_others(context, space.name))
            if reasons := list(islice(unguarded, _MOST_REASONS)):
                raise InputError(join("\n", [*reasons, Message("publishing.keep_isolation")]))
        return space
    if reasons := list(trust_rules.judge_keys(stored, space)):
        raise ForbiddenError(join("\n", reasons))
    _refuse(trust_rules.judge_space(before, after, _trust_context(context, space.name, spaces)))
    if before and (changed := {name for name, _ in before.params.items() ^ after.params.items()}):
        # An environment's values also apply to old versions, which a rerun or a rollback may use.
        for id_, number, _ in publishing.authors(context.connection, space.name):
            version = context.history.version(context.catalog.by_id[id_], number)
            takes_sql = partial(_takes_sql, context, spaces, version)
            subject = Message("access.subject_version", workflow=version.name.name, number=number)
            reasons += trust_rules.judge_values(subject, version.spec, after, changed, takes_sql)
        _refuse(reasons)
    return space


def _published_by_others(context: ReadContext, space: str) -> Iterator[tuple[str, Workflow]]:
    """Includes old versions, because a rerun uses them."""
    for id_, number, author in publishing.authors(context.connection, space):
        if author not in (context.caller.name, LOCAL_ADMIN.name):
            version = context.history.version(context.catalog.by_id[id_], number)
            subject = Message("access.subject_version_by", workflow=version.name.name, number=number, author=author)
            yield subject, version.spec


def check_versions(context: ReadContext, versions: Iterable[Version], changed: Space | None = None) -> None:
    """Checks versions that are about to go online. `changed` has the settings that are published with them."""
    if context.caller.is_admin:
        return
    # Skip the version that a workflow had when it went offline: putting it back online adds no code.
    known = {id_: each.version.number for id_, each in context.catalog.by_id.items()}
    versions = [each for each in dict.fromkeys(versions) if known.get(each.workflow_id) != each.number]
    spaces = reads.spaces(context.connection)
    for name in {each.name.space for each in versions}:
        space = (changed or spaces[name]).for_environment(context.environment)
        trust, reasons = _trust_context(context, name, spaces), list[str]()
        for version in (each for each in versions if each.name.space == name):
            takes_sql = partial(_takes_sql, context, spaces, version)
            reasons += trust_rules.judge_workflow(version.name.name, version.spec, space, trust, takes_sql)
        _refuse(reasons)


def check_publication(
    context: ReadContext,
    space: Space,
    new: Collection[Version],
    online: Collection[Version],
    offline: Collection[int],
    drafts: Mapping[str, Draft],
) -> None:
    if not context.caller.is_admin:
        check_versions(context, [*new, *online], space)
        stored = {path: digest for path, digest, _ in workflow_lists.draft_hashes(context.connection, space.name)}
        edited = [path for path, draft in drafts.items() if stored.get(path) != draft.hash]
        replaced = {each.workflow_id for each in set(new).intersection(online)}
        check_drafts(context, space, edited, replaced.union(offline))


def check_drafts(context: ReadContext, space: Space, paths: Collection[str], replaced: Collection[int] = ()) -> None:
    if not context.caller.is_admin:
        space = space.for_environment(context.environment)
        own = (each for each in context.catalog.online_versions() if each.name.space == space.name)
        _refuse(trust_rules.judge_files(paths, space, (each for each in own if each.workflow_id not in replaced)))
        contents = streams.online_contents(context.connection).items() if paths else ()
        parse = StreamDefinition.model_validate_json
        online = {stream.path: parse(text) for stream, text in contents if stream.space == space.name}
        _refuse(trust_rules.judge_stream_files(paths, space, online))


def check_stream(context: ReadContext, space: Space, name: str, stream: Stream) -> None:
    if not context.caller.is_admin:
        trust = _trust_context(context, space.name, reads.spaces(context.connection))
        _refuse(trust_rules.judge_stream(name, stream, space.for_environment(context.environment), trust))


def check_values(
    context: ReadContext, versions: Iterable[Version], spaces: Mapping[str, Space], given: Collection[str]
) -> None:
    for each in versions if given and not context.caller.is_admin else ():
        space = spaces[each.name.space].for_environment(context.environment)
        takes_sql = partial(_takes_sql, context, spaces, each)
        _refuse(trust_rules.judge_values(each.name.name, each.spec, space, given, takes_sql))


def check_query(name: str, space: Space, *, is_admin: bool) -> None:
    if not is_admin and (reason := next(trust_rules.judge_query(name, space), None)):
        raise ForbiddenError(Message("publishing.query_not_trusted", reason=reason))


def _takes_sql(context: ReadContext, spaces: Mapping[str, Space], caller: Version, task: str) -> bool:
    """Follows the resolved links, because a call may use a former name. A callee may gain a `sql` parameter later."""
    pending, seen = [caller.callee(caller.nodes[task])], set()
    while pending:
        if (id_ := pending.pop()) in seen or id_ not in context.catalog.by_id:
            continue
        seen.add(id_)
        callee = context.catalog.by_id[id_].version
        if not trust_rules.is_open(spaces[callee.name.space].for_environment(context.environment)):
            return True
        pending += (callee.callee(node) for node in callee.nodes.values() if node.spec.calls)
    return False


def _refuse(reasons: Iterable[str]) -> None:
    if first := list(islice(reasons, _MOST_REASONS)):
        raise ForbiddenError(join("\n", [*first, Message("access.trust_advice")]))


def _trust_context(context: ReadContext, name: str, spaces: Mapping[str, Space]) -> trust_rules.TrustContext:
    others = [each for each in spaces.values() if each.name != name]
    connections = (each for other in others for key in other.connection_names() for each in other.variants(key))
    # Another space's password may be in the environment of a worker, or of another server.
    passwords = {each.password_env for each in connections if each.password_env}
    own = {each.name for each in secrets.every(context.connection) if each.space == name}
    variants = (other.for_environment(key) for other in others for key in (None, *other.environments))
    queues = {each.queue: each.name for each in variants if each.queue}
    return trust_rules.TrustContext({*os.environ, *(passwords - own)}, queues)
