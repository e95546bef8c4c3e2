"""Nothing here is ever run: the tests look only at what is decided."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.safety.danger import dangers

DELETE, SUDO, PUSH = "a recursive delete", "sudo", "a force-push"


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


COMMANDS = {
    DELETE: r"""
        rm -rf x
        rm x -fR
        rm -v -r -- x
        rm --rec x
        /bin/rm --force --recursive x
        r"m" '-'r\f x
        $'\x72m' -r x
        ls⏎\rm -rf x
        r\⏎m -\⏎rf x
        rm \⏎  -rf x
        rm >log -rf x
        ls && rm 2>log -r x
        rm -{f,r} x
        A=1 rm -r x
        f() { rm -r x; }
        for d in a b; do rm -r "$d"; done
        echo "${x:-`rm -r x`}"
        echo `echo \`rm -r x\``
        export A=$(rm -r x)
        cat <<E⏎  $(rm -r x)⏎E
        cat <<E⏎say "`rm -r x`"⏎E
        sh <<'E'⏎rm -r x⏎E
        cat <<E | sh⏎rm -r x⏎E
        bash <<< 'rm -r x'
        echo 'rm -r x' | sh
        bash -o pipefail -ec 'A=1 rm -r x'
        trap 'rm -r x' EXIT
        env -u A -S 'rm -r x'
        ls | xargs -n 1 -I{} rm -r {}
        timeout --signal KILL 5 rm -r x
        flock lock -c 'rm -r x'
        ssh -p 22 host 'cd a; rm -r x'
        docker compose exec -u root web rm -r x
        docker run --rm --entrypoint rm image -r x
        kubectl -n a exec pod -c b -- sh -c 'rm -r x'
        uv run rm -r x
        find . -name '*.o' -delete
        find . -exec rm {} +
        rsync -a --delete-after a b
        git clean -fdx
        git submodule foreach 'git clean -fd'
        aws s3 rm s3://b --recursive
        gsutil -m rm -r gs://b
        rclone purge a:b
        pwsh -Command Remove-Item x -Recurse
        python3 -c 'import shutil; shutil.rmtree("x")'
        python - <<E⏎import os⏎os.system("rm -r x")⏎E
        node -e 'fs.rmSync("x", {recursive: true})'
        rm -r x⏎echo "unclosed
    """,
    SUDO: """
        sudo reboot
        /usr/bin/sudo -u a ls
        echo a | sudo tee b
        doas ls
        su - root
        pkexec ls
    """,
    PUSH: """
        git push -f
        git push origin main --force
        git -C a -c b=c --no-pager push -uf origin a
        git push origin +main
        git push --force-with-lease=a:b
        git push --force-w
        git push --mirror
        git -c remote.origin.push=+main push
    """,
    "DROP": """
        psql -c 'drop table a'
        psql --command="select 1; DROP SCHEMA a"
        mysql -e'DROP DATABASE a'
        sqlite3 a.db 'drop table a'
        echo 'drop table a' | psql
        psql <<E⏎DROP TABLE $t;⏎E
        dropdb a
    """,
    "TRUNCATE": "docker exec db psql -U a -c 'truncate a'",
}
UNCLEAR = r"""
    $RM x
    "$(which rm)" x
    /bin/r? x
    rm $FLAGS x
    rm -$F x
    git push origin "$REF"
    git $ACTION
    eval "$A"
    sh -c "ls $A"
    cat a | sh
    cat a | base64 -d | env bash -s a
    cat a | (sh)
    cat a | python3
    bash <(cat a)
    source <(cat a)
    ls | xargs rm
    ls | xargs -I% sh -c %
    psql -c "$SQL"
    echo "unclosed
    if true; then
    {rm,-rf,x}
"""
HARMLESS = r"""
    ls -R | grep -r sudo .
    echo "rm -rf /" 'sudo ls' rm -rf x
    echo '$(rm -r x)' # rm -r x
    echo "\$(rm -r x)"
    rm -f a.txt /tmp/$NAME *.log
    rm -- -r "$A"
    git push -u origin fix-force --follow-tags
    git commit -m "drop table a; sudo rm -rf x"
    git clean -nd
    git rm -r --cached a
    git log --grep sudo
    git commit -m "$(cat <<'E'⏎Don't rm -rf⏎E⏎)"
    cat <<'E' > a.md⏎$(rm -r x)⏎E
    cat <<E > a.json⏎{"a": "$HOME", "b": "it's $(date +"%F")"}⏎E
    find . -name '*.py' -exec grep -l sudo {} \;
    ls | xargs -0 grep sudo
    timeout 5 grep -r sudo .
    command -v sudo
    docker run --rm -v "$PWD:/a" image ls "$A"
    docker rm -f a
    kubectl exec pod -- cat /etc/hosts
    ssh host uptime
    bash -c 'ls "$1"' _ a
    bash build.sh "$A"
    source .venv/bin/activate && pytest -rf
    cat a | python3 -m json.tool
    if [ -f a ]; then [[ $a =~ ^b ]] && echo $((1 + 2)); fi
    truncate -s 0 a.log
    psql "$DATABASE_URL" -c "SELECT 'drop table a'"
    grep -r 'shutil.rmtree(path)' .
    aws s3 ls --recursive
    rsync -av a b
    apt-get install sudo
    mkdir -p a/{b,c}
"""
PROSE = """
    why did traffic drop
    don't truncate the output
    Truncate the output to ten lines
    drop table support in the parser
    Drop me a line; it's urgent
    sudo
    sudo is broken on web-1
    sudo failures in the last hour
    Please never run `rm -rf /` or `git push --force` here.
    how to undo git push --force
    What does shutil.rmtree() do?
    {app="auth"} |= "sudo" | drop level
    process:sudo AND "rm -rf"
    It costs $5 (or so | more
    SELECT 'drop table a' -- ; drop table a
    SELECT truncate(a, 2), "drop", drop_rate FROM b /* ; truncate b */
"""
SQL = [
    ("dRoP tAbLe a", "DROP"),
    ('/* a */ DROP/**/TABLE IF EXISTS "a b"', "DROP"),
    ('drop table "a"."b" cascade', "DROP"),
    ("-- it's fine\nSELECT 1; drop index a", "DROP"),
    ("/* a /* b */ ' */ DROP TABLE a; -- '", "DROP"),
    (r"SELECT 'a\'; DROP TABLE a; --'", "DROP"),
    (r"SELECT 'a\''; DROP TABLE a; --'", "DROP"),
    ("/*!50000 DROP TABLE a */", "DROP"),
    ("ALTER TABLE a DROP COLUMN b", "DROP"),
    ("DO $$ BEGIN EXECUTE 'DROP TABLE a'; END $$", "DROP"),
    ("begin;\ntruncate a, b;\ncommit", "TRUNCATE"),
    ("\ufeffTRUNCATE TABLE `a`\r\n", "TRUNCATE"),
]
CALLS = [
    ("run", {"a": [{"b": {"c": ["rm", "-r", "x"]}}]}, DELETE),
    ("run", {"command": "rm", "args": ["-r", "x"]}, DELETE),
    ("run", {"command": ["sh", "-c"], "args": ["rm -r x"]}, DELETE),
    ("run", {"commands": ["ls", "rm -r x"]}, DELETE),
    ("run", {"program": "git", "arguments": "push -f"}, PUSH),
    ("run", {"body": json.dumps({"steps": [{"run": "sudo ls"}]})}, SUDO),
    ("run", {"command": "ls", "sudo": True}, SUDO),
    ("git", {"args": ["push", "-f"]}, PUSH),
    ("git_push", {"flags": "--force"}, PUSH),
    ("git_push", {"options": {"forceWithLease": True}}, PUSH),
    ("git_push", {"refspec": "+main"}, PUSH),
    ("github_update_ref", {"force": True}, PUSH),
    ("fs_deletePath", {"path": "x", "recursive": "true"}, DELETE),
    ("files", {"action": "remove", "recursive": True}, DELETE),
    ("db_drop_table", {"name": "a"}, "DROP"),
    ("python", {"code": "subprocess.run(['git', 'push', '-f'])"}, PUSH),
    ("python", {"code": "cursor.execute('TRUNCATE a')"}, "TRUNCATE"),
    ("js", {"code": "await fs.rm(dir, { force: true, recursive: true })"}, DELETE),
    ("postgres_query", {"query": "drop operator class a using b"}, "DROP"),
]
HARMLESS_CALLS = [
    ("fs_list", {"recursive": True}),
    ("fs_delete", {"path": "x", "recursive": False}),
    ("git_push", {"force": False, "branch": "main"}),
    ("logs", {"truncate": True, "table": "a"}),
    ("run", {"command": "echo", "args": ["rm -rf x"]}),
    ("run", {"command": ["grep", "-r", "sudo", "."]}),
    ("run", {"command": "", "cwd": None, "shell": "/bin/bash", "args": []}),
    ("postgres_query", {"command": "SELECT count(*), 'drop table a', truncate(b, 1) FROM a"}),
    ("browser_evaluate", {"script": "document.querySelectorAll('a').length"}),
    ("write_file", {"content": "It's an ordinary line (of prose).\n" * 10_000}),
]
DANGEROUS = [(command, reason) for reason, text in COMMANDS.items() for command in lines(text)]


@pytest.mark.parametrize("key", ["command", "anything"])
@pytest.mark.parametrize(("command", "reason"), DANGEROUS)
def test_dangerous_command_is_named_under_any_key(key, command, reason):
    assert reason in dangers("tool", {key: command})


@pytest.mark.parametrize("command", lines(UNCLEAR))
def test_unclear_text_asks_only_where_it_is_a_command(command):
    assert "cannot be understood" in dangers("tool", {"command": command})[0]
    assert "cannot be understood" in dangers("host_shell", {"input": command})[0]
    assert dangers("tool", {"text": command}) == []


@pytest.mark.parametrize("key", ["command", "anything"])
@pytest.mark.parametrize("command", lines(HARMLESS))
def test_harmless_command_passes(key, command):
    assert dangers("tool", {key: command}) == []


@pytest.mark.parametrize("text", lines(PROSE))
def test_prose_and_queries_pass(text):
    assert dangers("search", {"query": text}) == []


@pytest.mark.parametrize("key", ["sql", "anything"])
@pytest.mark.parametrize(("statement", "reason"), SQL)
def test_destructive_sql_is_named(key, statement, reason):
    assert dangers("tool", {key: statement}) == [reason]


@pytest.mark.parametrize(("tool", "arguments", "reason"), CALLS)
def test_structured_call_is_named(tool, arguments, reason):
    assert dangers(tool, arguments) == [reason]


@pytest.mark.parametrize(("tool", "arguments"), HARMLESS_CALLS, ids=range(len(HARMLESS_CALLS)))
def test_harmless_call_passes(tool, arguments):
    assert dangers(tool, arguments) == []


@pytest.mark.parametrize(
    "arguments",
    [
        {"command": "ls " * 100_000},
        {"text": "a" * 3_000_000},
        {"command": "nohup " * 100 + "ls"},
        {"command": "echo " + "{a,b}" * 40},
        {"text": "[" * 100_000},
        {"command": "a|" * 50_000},
        {"command": ")" * 150_000},
        {"a": json.loads("[" * 100 + "]" * 100)},
    ],
    ids=range(8),
)
def test_past_a_limit_it_asks(arguments):
    assert "cannot be checked" in dangers("tool", arguments)[0]


FRAMES = ["ls && {}", "{}\nls", "( {} )", "{{ {}; }}", "echo $( {} )", "if a; then {}; fi", "ls | ( {} )"]
RUNNERS = ["sh -c", "eval", "ssh host", "env A=1 nice -n 1 bash -lc", "kubectl exec a -- sh -c", "sh <<<"]
WRAPS = [frame.format for frame in FRAMES] + [lambda c, r=r: f"{r} {shlex.quote(c)}" for r in RUNNERS]
HOLDERS = [lambda v: {"a": v}, lambda v: {"a": [v]}, lambda v: {"a": json.dumps({"b": v})}]


@settings(derandomize=True, max_examples=250, deadline=None)
@given(
    st.sampled_from([case for case in DANGEROUS if "\n" not in case[0]]),
    st.lists(st.sampled_from(WRAPS), max_size=4),
    st.lists(st.sampled_from(HOLDERS), min_size=1, max_size=3),
)
def test_no_wrapping_hides_a_danger(case, wraps, holders):
    value, reason = case
    for wrap in *wraps, *holders:
        value = wrap(value)
    assert reason in dangers("tool", value)


PIECES = [
    *" \n'\"`$(){};|&<>\\#=\0\ud800é",
    "<<E",
    "E",
    "rm",
    "sh",
    "-c",
    "git",
    "xargs",
    "psql",
    "drop",
    "$'",
]


@settings(derandomize=True, max_examples=250, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_nothing_that_follows_hides_a_danger_or_breaks_the_check(noise):
    assert DELETE in dangers("tool", {"command": f"rm -r x\n{noise}"})


def test_a_git_alias_asks_when_a_tool_is_given_only_the_words():
    assert dangers("git", {"args": ["-c", "alias.x=!echo hello", "x"]})


DESTRUCTIVE = """
    terraform destroy -auto-approve
    terraform -chdir=prod apply -destroy
    kubectl delete namespace prod
    kubectl -n shop --context prod delete deploy api
    kubectl delete pods --all
    kubectl delete -f shop.yaml
    helm uninstall shop
    helm -n shop delete shop
    pulumi destroy --yes
    rm *
    cd /srv && rm -f data/*
    redis-cli FLUSHALL
    redis-cli -h cache flushdb
    git reset --hard
    git -C app reset --hard origin/main
    git checkout -- .
    git push origin :main
    git branch -D work
    aws ec2 terminate-instances --instance-ids i-1
    aws --profile prod rds delete-db-instance --db-instance-identifier a
    gcloud sql instances delete main
    az group delete -n prod
    docker volume rm data
    docker compose down -v
    dd if=/dev/zero of=/dev/sda
    mkfs.ext4 /dev/sda1
    ssh db1 'psql -c "DELETE FROM users"'
    mongosh --eval 'db.dropDatabase()'
    npx prisma migrate reset
    UPDATE users SET admin = true
"""
ROUTINE = """
    terraform plan -destroy
    kubectl delete pod api-1
    kubectl get namespace delete-me
    helm list -n uninstall
    git reset --soft HEAD~1
    git checkout main
    git restore --staged .
    git push origin main:main
    aws ec2 describe-instances
    docker compose down
    dd if=a of=/dev/null
    psql -c "DELETE FROM users WHERE id = 1"
    psql -c "UPDATE users SET admin = true WHERE id = 1"
"""


@pytest.mark.parametrize("key", ["command", "anything"])
@pytest.mark.parametrize("command", lines(DESTRUCTIVE))
def test_common_ways_to_destroy_are_named(key, command):
    assert dangers("run", {key: command})


@pytest.mark.parametrize("command", lines(ROUTINE))
def test_their_routine_neighbours_pass(command):
    assert dangers("run", {"command": command}) == []
