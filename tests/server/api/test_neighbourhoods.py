from dawnline.actions.queries.workflows.subgraphs import FullGraph, SubgraphQuery, VisibleGraph


def test_a_cycle_of_tables_is_walked_once():
    sight = VisibleGraph(FullGraph([(1, 2), (2, 3), (3, 1)]), lambda _: True)
    assert list(sight.around(1, SubgraphQuery(up=6, down=6), ()).nodes) == [1, 2, 3]
