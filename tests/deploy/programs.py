"""Helm and its neighbours, as the tests call them."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.harness import ROOT

CHART = str(ROOT / "helm")
IMAGE = {"image": {"repository": "example/watchbill"}}
BUNDLED = {"postgres": {"bundled": True}, "valkey": {"bundled": True}}
SECRET = {"WATCHBILL_SECRET_KEY": "k" * 32, "WATCHBILL_SERVERS_PASSWORD": "0123abcd"}


class Refused(Exception):
    pass


@dataclass
class Programs:
    folder: Path
    env: dict

    def run(self, *words, stdin=""):
        """Returns what it printed, and what it warned of."""
        done = subprocess.run(
            words, input=stdin, env=self.env, cwd=self.folder, text=True, capture_output=True
        )
        if done.returncode:
            raise Refused(done.stdout + done.stderr)
        return done.stdout, done.stderr

    def helm(self, *words, values):
        return self.run("helm", *words, "--values", "-", stdin=yaml.safe_dump(IMAGE | values))

    def render(self, values, *flags):
        """The objects by kind and name, such as `Deployment/watchbill-worker`."""
        text, _ = self.helm("template", "watchbill", CHART, *flags, values=values)
        return {f"{it['kind']}/{it['metadata']['name']}": it for it in yaml.safe_load_all(text) if it}
