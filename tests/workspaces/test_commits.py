"""The git commit of a workspace's folder, as git itself gives it."""

import subprocess

from core.workspaces import Workspaces


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
    done = subprocess.run(
        ["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def commit(folder):
    git(folder, "add", ".")
    git(folder, "commit", "--allow-empty", "-m", f"Change {folder.name}")
    return git(folder, "rev-parse", "--short=12", "HEAD")


def test_a_workspace_knows_its_commit_in_every_kind_of_checkout(tmp_path):
    repository = tmp_path / "repository"
    (folder := repository / "workspaces" / "sre").mkdir(parents=True)
    (folder / "workspace.yaml").write_text("allow_guests: true\n")
    workspaces = Workspaces(folder.parent)

    def now(workspaces=workspaces):
        workspaces.load()
        return workspaces.get("sre").commit

    assert now() == ""
    digest = workspaces.get("sre").digest
    git(repository, "init")
    assert now() == ""
    first = commit(repository)
    assert workspaces.load() == [] and now() == first and workspaces.get("sre").digest == digest
    git(repository, "worktree", "add", "-b", "other", str(tmp_path / "other"))
    second = commit(repository)
    git(repository, "pack-refs", "--all")
    assert now() == second and now(Workspaces(tmp_path / "other" / "workspaces")) == first
    git(repository, "checkout", "--detach", first)
    assert now() == first
    git(folder, "init")
    assert commit(folder) == now() != first
