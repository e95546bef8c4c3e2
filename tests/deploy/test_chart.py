import json
import re
import tomllib
from pathlib import Path

import pytest
import yaml

from bot.embedded.servers import POSTGRES_MAJOR
from bot.settings import Settings, variable_name
from tests.deploy.cluster import api_server
from tests.deploy.programs import BUNDLED, CHART, SECRET, Refused
from tests.harness import ROOT

pytestmark = pytest.mark.slow

PEERS = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "edge"}}}]
EVERYTHING = {
    "image": {"repository": "example:5000/watchbill", "tag": 1234567, "pullSecrets": ["pull"]},
    "env": {"WATCHBILL_SLOTS": 1000000, "DATABASE_URL": {"secretKeyRef": {"name": "pg", "key": "uri"}}},
    "workspaces": {"git": {"url": "git@git.example.com:a/b", "folder": "./bot/", "existingSecret": "git"}},
    "policy": "programs: []",
    "privateCA": "-----BEGIN CERTIFICATE-----",
    "sandbox": "unconfined",
    "threads": {"accessMode": "ReadWriteMany", "storageClass": "shared"},
    "worker": {"drainSeconds": 300, "autoscaling": {"enabled": True}},
    "pods": {
        "serviceAccountName": "reader",
        "labels": {"team": "sre"},
        "annotations": {"a": "b"},
        "nodeSelector": {"pool": "bots"},
        "tolerations": [{"operator": "Exists"}],
        "volumes": [{"name": "more", "emptyDir": {}}],
        "volumeMounts": [{"name": "more", "mountPath": "/more"}],
    },
    "valkey": {"bundled": True},
    "ingress": {"enabled": True, "host": "bot.example.com", "className": "edge", "tlsSecret": "tls"},
    "console": "ingress",
    "networkPolicy": {"from": PEERS, "egress": [{"ports": [{"port": 443}]}]},
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
}
FILES = {"workspaces": {"files": {"sre/.mcp.json": "{}", "sre/knowledge/Café menü.md": "a\r\n\t😀 {{ b }}"}}}
MISTAKES = [
    ({"image": {"repository": "example/watchbill:1"}}, "Move that to image.tag"),
    ({"worker": {"replica": 3}}, "replica"),
    ({"sandbox": False}, "userNamespace"),
    ({"env": {"WATCHBILL_DISCORD_SERVERS": 123456789012345678}}, "WATCHBILL_DISCORD_SERVERS"),
    ({"env": {"WATCHBILL_DRAIN_SECONDS": 600}}, "Set worker.drainSeconds"),
    ({"env": {"DATABASE_URL": "postgresql://"}, **BUNDLED}, "turn off postgres.bundled"),
    ({"workspaces": {"files": {"workspace.yaml": ""}}}, "begins with its workspace"),
    ({"workspaces": {"files": {"a/b": ""}, "git": {"url": "u"}}}, "not both"),
    ({"workspaces": {"git": {"url": "https://me:word@git.example.com/a"}}}, "holds a password"),
    ({"privateCA": "ca.pem"}, "--set-file"),
    ({"worker": {"replicas": 11, "autoscaling": {"enabled": True}}}, "maxReplicas"),
    ({"ingress": {"enabled": True}}, "ingress.host"),
    ({"console": "ingress"}, "needs ingress.enabled"),
    ({"serviceMonitor": {"enabled": True}}, "networkPolicy.from"),
]


def documented_values():
    page = (ROOT / "docs/deployment.md").read_text()
    return [yaml.safe_load(text) for text in re.findall(r"(?s)```yaml\n# values\.yaml.*?\n(.*?)```", page)]


def with_pods(objects):
    """Pod Security refuses only pods, so each workload comes with the pod that its controller would make."""
    pods = [
        {"apiVersion": "v1", "kind": "Pod", **it["spec"]["template"]} | {"metadata": it["metadata"]}
        for it in objects.values()
        if it["kind"] in ("Deployment", "Job")
    ]
    for it in objects.values():
        if it["kind"] == "StatefulSet":
            pod = json.loads(json.dumps(it["spec"]["template"]["spec"]))
            pod["volumes"].append({"name": "data", "persistentVolumeClaim": {"claimName": "data"}})
            pods.append({"apiVersion": "v1", "kind": "Pod", "metadata": it["metadata"], "spec": pod})
    return [*objects.values(), *pods]


async def test_a_real_api_server_takes_the_chart_through_install_upgrade_and_rollback(programs):
    def create(objects, *flags):
        stdin = yaml.safe_dump_all(objects)
        return programs.run("kubectl", "create", "--validate=strict", "-f", "-", *flags, stdin=stdin)

    def validate(values, *flags):
        _, warnings = create(with_pods(programs.render(values, "-n", "bot", *flags)), "--dry-run=server")
        assert not warnings

    def stored(name):
        return json.loads(programs.run("kubectl", "get", name, "-o", "json")[0])

    async with api_server(programs):
        create(yaml.safe_load_all(Path(__file__).with_name("objects.yaml").read_text()))
        assert len(documented_values()) > 1
        for values in (BUNDLED | FILES, *documented_values(), EVERYTHING):
            validate(values, "-n", "open" if values.get("sandbox") == "userNamespace" else "bot")
        validate({"sandbox": "privileged"}, "-n", "open")
        with pytest.raises(Refused, match=r'violates PodSecurity "restricted.*seccompProfile'):
            validate({"sandbox": "userNamespace"})
        with pytest.raises(Refused, match=r"unknown field.*emptydir"):
            validate({"pods": {"volumes": [{"name": "more", "emptydir": {}}]}})

        create(
            [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "watchbill"}, "stringData": SECRET}]
        )
        with pytest.raises(Refused, match="No image is published"):
            programs.run("helm", "install", "watchbill", CHART)
        with pytest.raises(Refused, match="The Secret watchbill lacks DATABASE_URL"):
            programs.helm("install", "watchbill", CHART, values={})
        programs.run("kubectl", "patch", "secret/watchbill", "-p", '{"stringData": {"DISCORD_TOKEN": "t"}}')
        with pytest.raises(Refused, match="Add ANTHROPIC_API_KEY"):
            programs.helm("install", "watchbill", CHART, values=BUNDLED)
        programs.run("kubectl", "patch", "secret/watchbill", "-p", '{"stringData": {"OPENAI_API_KEY": "k"}}')
        notes, _ = programs.helm("install", "watchbill", CHART, values=BUNDLED | FILES)
        assert "kubectl -n bot exec deployment/watchbill-worker -- watchbill doctor" in notes
        assert "The sandbox is OFF" in notes and "networkPolicy.from" in notes
        first = stored("deployment/watchbill-worker")["spec"]
        files = stored("configmap/watchbill-workspaces")["data"]
        assert sorted(files.values()) == sorted(FILES["workspaces"]["files"].values())
        programs.helm("upgrade", "watchbill", CHART, values=EVERYTHING | BUNDLED | {"env": {}})
        upgraded = stored("deployment/watchbill-worker")["spec"]["template"]["spec"]
        assert upgraded["terminationGracePeriodSeconds"] == 330
        programs.run("helm", "rollback", "watchbill")
        assert stored("deployment/watchbill-worker")["spec"] == first


def test_the_chart_lints_and_names_the_cure_for_each_mistake(programs):
    programs.helm("lint", "--strict", CHART, values=EVERYTHING)
    assert 'image: "watchbill:' in programs.run("helm", "template", CHART)[0]
    for values, cure in MISTAKES:
        with pytest.raises(Refused, match=re.escape(cure)):
            programs.render(values)


def test_the_console_is_on_the_ingress_only_when_asked_for(programs):
    for choice, is_exposed, settings in (
        ({}, False, {"WATCHBILL_CONSOLE_URL": "http://localhost:8790"}),
        ({"console": "ingress"}, True, {}),
        ({"console": "disabled"}, False, {"WATCHBILL_CONSOLE": "off"}),
    ):
        objects = programs.render({key: EVERYTHING[key] for key in ("ingress", "networkPolicy")} | choice)
        paths = objects["Ingress/watchbill"]["spec"]["rules"][0]["http"]["paths"]
        assert ("/console" in [path["path"] for path in paths]) == is_exposed
        for role in ("gateway", "worker"):
            env = objects[f"Deployment/watchbill-{role}"]["spec"]["template"]["spec"]["containers"][0]["env"]
            assert {it["name"]: it["value"] for it in env if "CONSOLE" in it["name"]} == settings


def test_what_the_chart_renders_agrees_with_the_program(programs):
    objects = programs.render(EVERYTHING)
    worker = objects["Deployment/watchbill-worker"]["spec"]
    [container] = worker["template"]["spec"]["containers"]
    env = {variable["name"]: variable.get("value") for variable in container["env"]}
    assert env.keys() - set(map(variable_name, Settings.model_fields)) == {"WATCHBILL_SERVERS_PASSWORD"}
    assert (env["WATCHBILL_SLOTS"], env["WATCHBILL_PUBLIC_URL"]) == ("1000000", "https://bot.example.com")
    assert container["image"] == "example:5000/watchbill:1234567"
    assert "replicas" not in worker

    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert objects["Job/watchbill-migrate"]["metadata"]["labels"]["app.kubernetes.io/version"] == version
    for file in ("helm/values.yaml", "compose.yaml"):
        assert f"pgvector:pg{POSTGRES_MAJOR}\n" in (ROOT / file).read_text()

    # It runs first, so it may need nothing that the chart makes.
    job = objects["Job/watchbill-migrate"]
    assert job["metadata"]["annotations"]["helm.sh/hook"] == "pre-install,pre-upgrade"
    assert all(volume.keys() == {"name", "emptyDir"} for volume in job["spec"]["template"]["spec"]["volumes"])


def test_workers_on_a_one_node_volume_stay_together_and_do_not_block_a_drain(programs):
    objects = programs.render({"sandbox": "unconfined"})
    assert "podAffinity" in objects["Deployment/watchbill-worker"]["spec"]["template"]["spec"]["affinity"]
    assert [name for name in objects if "Budget" in name] == ["PodDisruptionBudget/watchbill-gateway"]


def test_compose_reads_its_file_and_asks_for_the_password(programs):
    command = "docker-compose", "-f", ROOT / "compose.yaml", "--project-directory", ".", "config"
    (programs.folder / ".env").write_text("SLACK_BOT_TOKEN=xoxb-1\n")
    with pytest.raises(Refused, match="WATCHBILL_SERVERS_PASSWORD"):
        programs.run(*command)
    (programs.folder / ".env").write_text("WATCHBILL_SERVERS_PASSWORD=abc\nWATCHBILL_HOST=127.0.0.1\n")
    env = yaml.safe_load(programs.run(*command)[0])["services"]["watchbill"]["environment"]
    assert env["DATABASE_URL"] == "postgresql://watchbill:abc@postgres/watchbill"
    assert env["WATCHBILL_HOST"] == "0.0.0.0"
    assert env.keys() - set(map(variable_name, Settings.model_fields)) == {"WATCHBILL_SERVERS_PASSWORD"}
