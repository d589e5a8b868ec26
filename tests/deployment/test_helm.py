"""The chart on a real API server, whose controllers make the pods. There is no node, so the tests take the
kubelet's part: they write a pod's volume, and run the server with its arguments."""

import base64
import json
import subprocess
from contextlib import ExitStack, closing

import pytest
import yaml
from host import DIRECT, ROOT, wait_until
from manual import find
from programs import Daemon, free_port, output_of
from served import HALF_SIZE, Server, run

CHART = ROOT / "deploy/helm/camera-server"
BASICS = {"image": {"repository": "registry.example/camera-server"}}
OPEN = {**BASICS, "server": {"allow-anyone": True}}


class Cluster:
    def __init__(self, folder, certificate, stack):
        self.config = folder / "kubeconfig"
        store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
        api = f"127.0.0.1:{port}"
        (folder / "tokens").write_text("token,admin,1,system:masters\n")
        settings = {
            "clusters": [
                {
                    "name": "test",
                    "cluster": {"server": f"https://{api}", "certificate-authority": str(certificate.file)},
                }
            ],
            "users": [{"name": "test", "user": {"token": "token"}}],
            "contexts": [
                {"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "site"}}
            ],
            "current-context": "test",
        }
        self.config.write_text(json.dumps(settings))
        self.config.chmod(0o600)

        def launch(command, port=None):
            stack.enter_context(closing(Daemon(*command.split(), port=port)))

        def is_ready():
            command = ["kubectl", f"--kubeconfig={self.config}", "get", "--raw=/readyz"]
            return subprocess.run(command, env=DIRECT, capture_output=True, check=False).returncode == 0

        launch(
            f"etcd --data-dir={folder}/etcd --listen-client-urls={store} --advertise-client-urls={store}"
            f" --listen-peer-urls={peers}"
        )
        launch(
            f"kube-apiserver --etcd-servers={store} --bind-address=127.0.0.1 --secure-port={port}"
            " --advertise-address=127.0.0.1 --endpoint-reconciler-type=none"
            f" --tls-cert-file={certificate.file} --tls-private-key-file={certificate.key}"
            f" --service-account-key-file={certificate.file} --service-account-issuer=https://{api}"
            f" --service-account-signing-key-file={certificate.key} --token-auth-file={folder}/tokens"
            " --service-cluster-ip-range=10.0.0.0/24",
            port,
        )
        wait_until(is_ready, 60)
        launch(
            f"kube-controller-manager --kubeconfig={self.config} --secure-port=0 --leader-elect=false"
            " --controllers=statefulset,serviceaccount"
        )
        self.kubectl("create", "namespace", "site")
        self.kubectl("label", "namespace", "site", "pod-security.kubernetes.io/enforce=restricted")

    def kubectl(self, *arguments):
        return output_of(
            "kubectl", f"--kubeconfig={self.config}", f"--cache-dir={self.config}.cache", *arguments
        )

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output=json"))

    def install(self, values):
        command = [
            "helm",
            f"--kubeconfig={self.config}",
            "upgrade",
            "--install",
            "cameras",
            CHART,
            "--values=-",
        ]
        output_of(*command, input=yaml.safe_dump(values))
        wait_until(lambda: len(self.get("pods")["items"]) == values["replicas"], 120)
        return self.get("pods")["items"]

    def write_volume(self, pod, folder):
        for source in pod["spec"]["volumes"][0]["projected"]["sources"]:
            ((kind, reference),) = source.items()
            for name, text in self.get(kind, reference["name"]).get("data", {}).items():
                (folder / "new").write_bytes(base64.b64decode(text) if kind == "secret" else text.encode())
                (folder / "new").replace(folder / name)


@pytest.fixture
def cluster(tmp_path_factory, certificates):
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), certificates[1], stack)


def start(pod, folder, **options):
    (container,) = pod["spec"]["containers"]
    label = container["env"][0]["valueFrom"]["fieldRef"]["fieldPath"].split("'")[1]
    variable, number = f"$({container['env'][0]['name']})", pod["metadata"]["labels"][label]
    arguments = [word.replace("/config", str(folder)).replace(variable, number) for word in container["args"]]
    return Server([HALF_SIZE, *arguments], **options)


def names_on(server):
    return {status["name"] for status in server.statuses()}


def test_a_fleet_is_installed_and_grows(cluster, cleanup, camera, certificates, tmp_path):
    own = certificates[0]
    cluster.kubectl("create", "secret", "tls", "web", f"--cert={own.file}", f"--key={own.key}")
    cluster.kubectl("create", "secret", "generic", "own", "--from-literal=guard=watchword")
    keys = {"source": camera.switch_on().url, "user": "me", "password-file": "door", "bitrate": 1_000_000}
    cameras = {f'Gate "{number}": #\u00e9': keys for number in range(9)}
    cameras["Masked"] = {"source-file": "masked", "masks": ["0,0,0.5,1", "0.5,0,0.5,1"], "denoise": False}
    values = {
        **BASICS,
        "replicas": 2,
        "defaults": {"rate": 7.5},
        "cameras": cameras,
        "viewers": {"guard": {"password-file": "guard"}},
        "secrets": {"door": "doorword", "masked": camera.url},
        "existingSecret": "own",
        "tlsSecret": "web",
    }
    pods = cluster.install(values)
    assert "doorword" not in cluster.kubectl("get", "configmaps,statefulsets,pods", "--output=json")
    (container,) = pods[0]["spec"]["containers"]
    assert container["resources"]["requests"]["nvidia.com/gpu"] == "1"
    cluster.write_volume(pods[0], tmp_path)
    access = {"login": "guard:watchword", "tls": own.client}
    servers = [cleanup(start(pod, tmp_path, **access)) for pod in pods]
    before = [names_on(server) for server in servers]
    assert sorted([*before[0], *before[1]]) == sorted(cameras)
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        assert container[probe]["httpGet"]["scheme"] == "HTTPS"
        assert servers[0].get(container[probe]["httpGet"]["path"], login="").status == 200
    owner = next(server for server in servers if "Masked" in names_on(server))
    assert owner.picture([status["name"] for status in owner.statuses()].index("Masked")).max() < 16
    assert len(set(servers[0].watch(0, 3))) > 1

    path = "/" + servers[1].status(0)["path"] + ".jpg"
    spec = pods[1]["spec"]
    name = f"{spec['hostname']}.{spec['subdomain']}.site.svc.cluster.local:8080"
    assert servers[0].get(path, Host="cameras.site").headers["Location"] == f"https://{name}{path}"
    servers[1].wait_for(0, online=True)
    assert servers[1].get(path, Host=name).status == 200

    grown = cluster.install({**values, "replicas": 3})
    assert [pod["metadata"]["uid"] for pod in grown[:2]] == [pod["metadata"]["uid"] for pod in pods]
    assert len({pod["metadata"]["labels"]["controller-revision-hash"] for pod in grown}) == 1
    cluster.write_volume(grown[0], tmp_path)
    moved = names_on(cleanup(start(grown[2], tmp_path, **access)))
    assert 0 < len(moved) < len(cameras)
    for server, names in zip(servers, before, strict=True):
        wait_until(lambda server=server: "Reloaded" in server.log())
        assert names_on(server) == names - moved
        assert "0 started" in server.log()


def test_helm_finds_no_fault():
    output_of("helm", "lint", "--strict", CHART, "--values=-", input=yaml.safe_dump(OPEN))


def test_the_manuals_fleet_is_installed(cluster, tmp_path):
    (values,) = find("yaml", "^image:")
    (tmp_path / "site.yaml").write_text(values)
    (tmp_path / "deploy").symlink_to(ROOT / "deploy")
    for name in ("guard", "door"):
        (tmp_path / name).write_text("secret")
    env = DIRECT | {"KUBECONFIG": str(cluster.config), "HOME": str(tmp_path)}
    for command in find("sh", "^(kubectl create|helm upgrade) "):
        output_of("sh", "-c", command, cwd=tmp_path, env=env)
    wait_until(lambda: len(cluster.get("pods")["items"]) == 3, 120)
    cluster.write_volume(cluster.get("pod", "cameras-0"), tmp_path)
    assert "Front door" in run(f"--config={tmp_path}/cameras.conf", "--check").stdout


@pytest.mark.parametrize(
    "env",
    [
        [{"name": "GST_DEBUG", "value": "2"}, {"name": "GST_CUDAIMAGE_BACKEND", "value": "auto"}],
        {"GST_DEBUG": 2, "GST_CUDAIMAGE_BACKEND": "auto"},
    ],
)
def test_variables_and_the_name_of_the_gpus_reach_the_container(env):
    values = {**OPEN, "env": env, "gpuResource": "nvidia.com/mig-1g.10gb"}
    objects = yaml.safe_load_all(
        output_of("helm", "template", CHART, "--values=-", input=yaml.safe_dump(values))
    )
    pods = next(item for item in objects if item["kind"] == "StatefulSet")["spec"]["template"]
    (container,) = pods["spec"]["containers"]
    assert container["resources"]["limits"] == {"nvidia.com/mig-1g.10gb": 1}
    assert sorted((variable["name"], variable["value"]) for variable in container["env"][1:]) == [
        ("GST_CUDAIMAGE_BACKEND", "auto"),
        ("GST_DEBUG", "2"),
    ]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (BASICS, "allow-anyone"),
        ({**OPEN, "image": {}}, "image.repository"),
        (
            {**OPEN, "cameras": {"Door": {"source": "rtsp://me:secret@door.example/"}}},
            "no place for a password",
        ),
        (
            {**OPEN, "cameras": {"Door": {"source": "http://door.example/?a=b&pwd=secret"}}},
            "no place for a password",
        ),
        ({**OPEN, "defaults": {"password": "secret"}}, "no place for a password"),
        ({**OPEN, "cameras": {"Door]\n[server": {"source": "x"}}}, "brackets"),
        ({**OPEN, "cameras": {"Door": {"source": "x\n[server]"}}}, "one line"),
        ({**OPEN, "cameras": {"Door": {"source": "x", "mask": "0,0,1,1"}}}, "mask"),
        ({**OPEN, "camera": {}}, "camera"),
    ],
)
def test_wrong_values_are_named(values, cause):
    message = output_of("helm", "template", CHART, "--values=-", input=yaml.safe_dump(values), fails=True)
    assert cause in message
    assert "secret@" not in message


def test_the_rtsp_port_reaches_the_pods_and_the_services():
    values = {**OPEN, "server": {**OPEN["server"], "rtsp-port": 8554}, "defaults": {"motion": True}}
    rendered = output_of("helm", "template", "cameras", CHART, "--values=-", input=yaml.safe_dump(values))
    objects = {(one["kind"], one["metadata"]["name"]): one for one in yaml.safe_load_all(rendered)}
    assert "rtsp-port=8554\n" in objects["ConfigMap", "cameras"]["data"]["cameras.conf"]
    (container,) = objects["StatefulSet", "cameras"]["spec"]["template"]["spec"]["containers"]
    assert {"name": "rtsp", "containerPort": 8554} in container["ports"]
    for name in ("cameras", "cameras-pods"):
        assert [port["port"] for port in objects["Service", name]["spec"]["ports"]] == [8080, 8554]
