from dawnline.actions.queries.workflows.subgraphs import Network, Reach, Sight


def test_a_cycle_of_tables_is_walked_once():
    sight = Sight(Network([(1, 2), (2, 3), (3, 1)]), lambda _: True)
    assert list(sight.around(1, Reach(up=6, down=6), ()).nodes) == [1, 2, 3]
