"""Scripts whose statements have semicolons inside them, run on real databases."""

import pytest

from tests.services import on

ADD = "INSERT INTO t VALUES"
MYSQL = [
    f"BEGIN NOT ATOMIC FOR i IN 1..2 DO {ADD} (i); END FOR; END",
    f"IF (SELECT count(*) FROM t) = 0 THEN {ADD} (1); {ADD} (2); ELSEIF 1 THEN DO 1; ELSE DO 2; END IF",
    f"FOR r IN (SELECT 1 AS end UNION SELECT 2) DO {ADD} (r.end); END FOR",
    f"SET @do = 0; WHILE @do < 2 DO SET @do = @do + 1; {ADD} (@do); END WHILE",
    f"SET @n = 0; REPEAT SET @n = @n + 1; {ADD} (@n); UNTIL CASE WHEN @n = 2 THEN 1 END END REPEAT",
    f"CASE CASE WHEN 1 THEN 2 END WHEN 1 THEN DO 0; WHEN 2 THEN BEGIN {ADD} (1); END; {ADD} (2); END CASE",
    "CREATE TRIGGER a BEFORE INSERT ON t FOR EACH ROW IF NEW.n < 0 THEN SET NEW.n = 0; END IF;"
    "CREATE DEFINER = CURRENT_USER() TRIGGER b BEFORE INSERT ON t FOR EACH ROW FOLLOWS a"
    f" CASE WHEN 1 THEN SET NEW.n = NEW.n + 1; END CASE; {ADD} (-5), (1)",
    "CREATE TABLE s (begin INT, end INT); CREATE PROCEDURE p(begin INT) COMMENT 'a' MODIFIES SQL DATA data: BEGIN"
    " INSERT INTO s (begin, end) VALUES (1, 2); DROP TABLE IF EXISTS u;"
    " INSERT INTO t SELECT begin FROM s UNION SELECT end FROM s; END data; CALL p(1)",
    "CREATE PROCEDURE p() BEGIN DECLARE CONTINUE HANDLER FOR NOT FOUND, SQLSTATE VALUE '42S02', 1051"
    f" BEGIN {ADD} (1); END; DELETE FROM nowhere; once: LOOP {ADD} (2); LEAVE once; END LOOP once; END; CALL p()",
    "CREATE FUNCTION f(a INT) RETURNS VARCHAR(9) CHARSET utf8mb4 DETERMINISTIC IF a THEN RETURN 1; ELSE RETURN 2;"
    f" END IF; CREATE FUNCTION g(end INT) RETURNS INT DETERMINISTIC RETURN IF(end, 2, 0); {ADD} (f(1)), (g(1))",
    "CREATE EVENT e ON SCHEDULE EVERY 1 YEAR DISABLE DO BEGIN DO 1; DO 2; END;"
    f" ALTER EVENT e DO BEGIN DO 3; DO 4; END; {ADD} (1), (2)",
]
POSTGRES = [
    f"CREATE TABLE s (n INT); CREATE OR REPLACE RULE r AS ON INSERT TO s DO INSTEAD ({ADD} (1); {ADD} (2););"
    " INSERT INTO s VALUES (0)",
    "CREATE PROCEDURE p(begin int) LANGUAGE sql BEGIN ATOMIC INSERT INTO t SELECT CASE WHEN true THEN begin END;"
    " INSERT INTO t SELECT s.end FROM (SELECT 2 AS end, 0 AS case) s; END; CALL p(1)",
    f"CREATE PROCEDURE p() BEGIN ATOMIC END; CREATE FUNCTION f(begin int) RETURNS int RETURN begin; {ADD} (f(1)), (2)",
]
SQLITE = [
    "CREATE TABLE s (begin, end); CREATE TEMP TRIGGER a AFTER INSERT ON s WHEN CASE WHEN new.begin THEN 1 END BEGIN"
    " INSERT INTO t SELECT begin FROM s; INSERT INTO t SELECT end FROM s ORDER BY end; END;"
    " INSERT INTO s VALUES (1, 2)",
    f"CREATE TABLE s (begin); CREATE TRIGGER a AFTER UPDATE OF begin ON s BEGIN {ADD} (1); {ADD} (2); END;"
    " INSERT INTO s VALUES (0); UPDATE s SET begin = 1",
]


@pytest.mark.parametrize(
    ("db", "script"),
    [(kind, each) for kind, all_ in (("mysql", MYSQL), ("postgres", POSTGRES), ("sqlite", SQLITE)) for each in all_],
    indirect=["db"],
    ids=lambda value: value[:30],
)
def test_a_block_is_sent_whole_and_what_follows_it_is_sent_alone(db, script):
    assert db.run(f"CREATE TABLE t (n INT); {script}; SELECT sum(n) AS n FROM t", outputs=["n"]) == {"n": "3"}
    assert any(line.endswith("] SELECT sum(n) AS n FROM t") for line in db.log.lines)


@on("mysql")
def test_a_scripts_own_transaction_is_no_block(db):
    db.run(f"CREATE TABLE t (n INT); BEGIN; {ADD} (1); ROLLBACK; BEGIN WORK; {ADD} (2); COMMIT", transaction=False)
    assert db.table("t") == [(2,)]
