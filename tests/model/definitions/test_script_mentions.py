"""The files and tables that are guessed from the text of a script."""

import pytest

from dawnline.model.definitions.script_mentions import named_files, named_tables


@pytest.mark.parametrize(
    ("text", "use"),
    [
        ("fetch >a.csv", "overwrite"),
        ('fetch 2>&1 > "a.csv"', "overwrite"),
        ("cp /in/$bizdate.csv a.csv && echo done", "overwrite"),
        ("curl -s $url -o a.csv", "overwrite"),
        ("fetch --output=a.csv", "overwrite"),
        ("fetch | tee a.csv", "overwrite"),
        ("with open('a.csv', mode='w') as out:", "overwrite"),
        ("frame.to_csv('a.csv', index=False)", "overwrite"),
        ("Path('a.csv').write_text(rows)", "overwrite"),
        ("shutil.copy(source, 'a.csv')", "overwrite"),
        ("COPY (SELECT 1) TO 'a.csv'", "overwrite"),
        ("\\copy t to 'a.csv' csv", "overwrite"),
        ("fetch >> a.csv", "append"),
        ("fetch | tee -a a.csv", "append"),
        ("open('a.csv', 'a')", "append"),
        ("cp a.csv /out/$bizdate", "read"),
        ("load < a.csv", "read"),
        ("pd.read_csv('a.csv')", "read"),
        ("shutil.copy('a.csv', target)", "read"),
        ("echo 'moving on to a.csv'", "read"),
        ("COPY t FROM 'a.csv'", "read"),
    ],
)
def test_the_use_of_a_file_is_told_by_the_text_around_it(text, use):
    assert list(named_files(text)) == [("a.csv", use)]


@pytest.mark.parametrize(
    "text",
    ["fetch > $bizdate/a.csv", "cat part-*.csv", "open(f'{day}.csv', 'w')", "'%s.csv' % day", "get http://h/a.csv"],
)
def test_a_path_that_varies_is_not_a_fixed_file(text):
    assert list(named_files(text)) == []


def test_tables_are_found_after_the_words_that_come_before_one():
    script = """
        from os.path import exists
        from json import loads
        run('select * FROM dw."Stock" s join prices using (id) join day_$bizdate'); spark.table("shops")
    """
    assert named_tables(script) == {"stock", "prices", "shops"}
