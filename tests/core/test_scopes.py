from dawnline.core.state.instances import CallScope, InstanceKey, adhoc_scope


def test_scopes_keep_their_stored_text():
    scope = CallScope("Asia/Shanghai", 7, "load orders")
    assert str(scope) == "call Asia/Shanghai 7 load orders"
    assert InstanceKey(1, 0, str(scope)).call == scope
    assert adhoc_scope("run", "user ann 1") == "run user ann 1"
    assert InstanceKey(1, 0, "run user ann 1").call is InstanceKey(1, 0).call is None
