import pytest

from core.safety.danger import EXACT, extent


@pytest.mark.parametrize(
    ("tool", "arguments", "scopes"),
    [
        ("shell", {"command": "ls -la /srv 2>/dev/null"}, ["ls"]),
        ("shell", {"command": "kubectl -n shop get pods | grep 'api$'"}, ["kubectl get", "grep"]),
        ("shell", {"command": "kubectl rollout restart deploy/api"}, ["kubectl rollout restart"]),
        ("shell", {"command": "ls; terraform destroy"}, ["ls", "terraform destroy"]),
        ("shell", {"command": "aws --region eu-west-1 s3 ls s3://a"}, ["aws s3 ls"]),
        ("shell", {"command": "./ls"}, ["./ls"]),
        ("shell", {"command": "shopctl --env prod db wipe"}, ["shopctl prod db wipe"]),
        ("run", {"command": "git", "args": ["log", "-3"]}, ["git log"]),
        ("run", {"commands": ["ls", "git status"]}, ["ls", "git status"]),
        ("run", {"steps": [{"cmd": ["docker", "volume", "ls"]}]}, ["docker volume ls"]),
        ("git", {"args": ["commit", "-m", "a (b)"]}, ["git commit"]),
        ("ops_kubectl", {"command": "get pods"}, ["kubectl get"]),
        ("db_query", {"sql": "begin; update a set b = 1 where c; commit"}, ["UPDATE"]),
        ("db_query", {"query": "SELECT 1; create unique index a on b (c)"}, ["SELECT", "CREATE INDEX"]),
        ("db_query", {"query": "WITH a AS (DELETE FROM b RETURNING *) SELECT * FROM a"}, ["DELETE"]),
        ("restart", {"target": "api"}, []),
        ("coupon_create", {"code": "SPRING"}, []),
        ("tickets_close", {"query": "printer on fire"}, []),
    ],
)
def test_a_scope_is_the_program_and_subcommand_or_the_kind_of_statement(tool, arguments, scopes):
    assert list(extent(tool, arguments).scopes) == scopes


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "ls > /etc/hosts"},
        {"command": "ls $(reboot)"},
        {"command": "ls \"'$(reboot)'\""},
        {"command": "PAGER=reboot git log"},
        {"command": "git -c core.pager=reboot log"},
        {"command": "kubectl --as get delete pod a"},
        {"command": "kubectl exec api -- ls"},
        {"command": "bash -c ls"},
        {"command": "ls | xargs rm"},
        {"command": "find . -delete"},
        {"command": "psql -c 'select 1'"},
        {"command": "ls", "env": {"LD_PRELOAD": "a.so"}},
        {"code": "print(1)"},
        {"sql": "CALL wipe()"},
    ],
)
def test_what_could_do_anything_is_granted_only_as_it_stands(arguments):
    [scope] = extent("run", arguments).scopes
    assert scope.startswith(EXACT) and extent("run", arguments | {"cwd": "/"}).scopes != (scope,)


def test_code_in_the_sandbox_is_granted_by_its_language():
    assert extent("run_code", {"code": "print(1)"}, contained=True).scopes == ("python code",)


@pytest.mark.parametrize("key", ["query", "sql"])
@pytest.mark.parametrize(
    "text",
    [
        "DELETE FROM users",
        "/* a */ delete from users u where u.id = 1",
        'UPDATE "users" SET admin = true WHERE id = 1',
        "SELECT 1; INSERT INTO a VALUES (1)",
        "with a as (update b set c = 1 returning *) select * from a",
        "EXPLAIN ANALYZE DELETE FROM users",
        "SELECT * INTO copy FROM users",
        "select pg_terminate_backend(12)",
        r"SELECT 'a\''; DELETE FROM users; --'",
        "CREATE TABLE a (b int)",
        "ALTER USER bob WITH SUPERUSER",
        "GRANT ALL ON users TO bob",
        "drop table users",
        "mutation { deleteUser(id: 1) { id } }",
        "MATCH (n) DETACH DELETE n",
        "db.users.deleteOne({id: 1})",
    ],
)
def test_a_statement_that_changes_something_is_known(key, text):
    assert extent("query", {key: text}).changes


@pytest.mark.parametrize(
    "arguments",
    [
        {"sql": "SELECT 'delete from a', updated, replace(b, 'c', 'd') FROM e -- delete from f"},
        {"sql": "WITH a AS (SELECT 1) SELECT * FROM a; SHOW TABLES; EXPLAIN SELECT 1;"},
        {"sql": "PRAGMA table_info(users)"},
        {"query": "delete from the cart fails on Safari"},
        {"query": "how to create table of contents"},
        {"query": "update the billing address"},
        {"query": "MATCH (n:User) RETURN n.set"},
        {"query": 'rate(http_requests_total{method="delete"}[5m])'},
        {"command": "kubectl get pods"},
    ],
)
def test_reads_and_searches_change_nothing(arguments):
    assert not extent("query", arguments).changes


@pytest.mark.parametrize(
    "command", ["kubectl delete pod a", "DEL session:1", "psql -c 'delete from a where b'"]
)
def test_a_command_that_changes_something_is_known(command):
    assert extent("look", {"command": command}).changes
