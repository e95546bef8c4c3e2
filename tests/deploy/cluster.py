"""A real kube-apiserver of the test's own. It has no nodes and no controllers, so nothing runs in it."""

import secrets
import socket
import ssl
import subprocess
from contextlib import ExitStack, asynccontextmanager, suppress

import aiohttp
import trustme
import yaml

from tests.harness import until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@asynccontextmanager
async def api_server(programs):
    folder, token, authority = programs.folder, secrets.token_hex(), trustme.CA()
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    url, identity = f"https://127.0.0.1:{port}", authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    identity.cert_chain_pems[0].write_to_path(folder / "server.pem")
    identity.private_key_pem.write_to_path(folder / "server.key")
    (folder / "tokens").write_text(f"{token},admin,1,system:masters\n")
    config = {
        "clusters": [{"name": "own", "cluster": {"server": url, "certificate-authority": "ca.pem"}}],
        "users": [{"name": "own", "user": {"token": token}}],
        "contexts": [{"name": "own", "context": {"cluster": "own", "user": "own", "namespace": "bot"}}],
        "current-context": "own",
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(yaml.safe_dump(config))
    commands = [
        f"""etcd --unsafe-no-fsync --listen-client-urls {store} --advertise-client-urls {store}
        --listen-peer-urls {peers}""",
        f"""kube-apiserver --etcd-servers {store} --bind-address 127.0.0.1 --secure-port {port} --allow-privileged
        --advertise-address 127.0.0.1 --endpoint-reconciler-type none --service-cluster-ip-range 10.0.0.0/24
        --tls-cert-file server.pem --tls-private-key-file server.key --token-auth-file tokens
        --service-account-key-file server.key --service-account-signing-key-file server.key
        --service-account-issuer {url} --disable-admission-plugins ServiceAccount --watch-cache=false""",
    ]
    trust = ssl.create_default_context(cafile=folder / "ca.pem")
    with ExitStack() as stack, (folder / "cluster.log").open("w") as log:
        for command in commands:
            process = subprocess.Popen(command.split(), cwd=folder, env=programs.env, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.kill)
        async with aiohttp.ClientSession(headers={"Authorization": f"Bearer {token}"}) as http:

            async def ready():
                with suppress(aiohttp.ClientError):
                    async with http.get(f"{url}/readyz", ssl=trust) as response:
                        return response.ok

            await until(ready, 120, lambda: (folder / "cluster.log").read_text()[-2000:])
        yield
