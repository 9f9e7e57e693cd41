"""The manifests, against Kubernetes' schemas, the Dockerfile, the Compose file and the server."""

import copy
import re
import secrets
import shlex
import subprocess
from importlib.metadata import version
from pathlib import Path

import httpx
import kubernetes_validate
import pytest
import yaml

from app.cli import server as serving
from app.errors import InvalidInput
from app.settings import PREFIX, Settings
from app.store.redis.address import TIMEOUT_SECONDS, parse
from benchmarks.processes import DriftlineServer, RedisServer, clean_environment
from driftline import Client
from tests.support.programs import require

PROJECT = Path(__file__).parents[2]
DOCKERFILE = (PROJECT / "Dockerfile").read_text()
COMPOSE = yaml.safe_load((PROJECT / "docker-compose.yml").read_text())["services"]
OBJECTS = {
    f"{found['kind']}/{found['metadata']['name']}": found
    for file in sorted((PROJECT / "deploy/kubernetes").iterdir())
    for found in yaml.safe_load_all(file.read_text())
}
API_POD = OBJECTS["Deployment/driftline"]["spec"]["template"]
REDIS_POD = OBJECTS["StatefulSet/driftline-redis"]["spec"]["template"]
(API,), (REDIS,) = API_POD["spec"]["containers"], REDIS_POD["spec"]["containers"]

KEY = secrets.token_hex(24)
SECRET = {"api-keys": f"{KEY}:admin", "redis-password": secrets.token_hex(24)}
WORKER_MB = 230  # without its models


def expanded(text, variables):
    return re.sub(r"\$\((\w+)\)", lambda reference: variables[reference[1]], text)


def variables_of(container, secret=SECRET):
    """As the kubelet makes them: a value can refer only to the variables before it."""
    variables = {}
    for entry in container["env"]:
        variables[entry["name"]] = (
            expanded(entry["value"], variables)
            if "value" in entry
            else secret[entry["valueFrom"]["secretKeyRef"]["key"]]
        )
    return variables


def settings_in_the_pod(secret=SECRET):
    variables = dict(re.findall(rf"({PREFIX}\w+)=([\d.]+)", DOCKERFILE)) | variables_of(API, secret)
    ours = [name for name in variables if name.startswith(PREFIX)]
    return Settings(**{name.removeprefix(PREFIX).lower(): variables[name] for name in ours})


def port_of(container, name):
    return {port["name"]: port["containerPort"] for port in container["ports"]}[name]


def megabytes(quantity):
    number, unit = re.fullmatch(r"(\d+)(Mi|Gi|gb)", quantity).groups()
    return int(number) * (1 if unit == "Mi" else 1024)


@pytest.mark.parametrize("release", ["1.31", "1.37"])
@pytest.mark.parametrize("found", OBJECTS.values(), ids=OBJECTS)
def test_each_object_fits_its_schema(found, release):
    assert kubernetes_validate.validate(found, release, strict=True) == release


def test_the_schemas_catch_a_misspelt_field():
    deployment = copy.deepcopy(OBJECTS["Deployment/driftline"])
    deployment["spec"]["template"]["spec"]["containers"][0]["readynessProbe"] = {}
    with pytest.raises(kubernetes_validate.ValidationError, match="readynessProbe"):
        kubernetes_validate.validate(deployment, "1.37", strict=True)


def test_each_selector_picks_its_own_pods():
    api, redis = API_POD["metadata"]["labels"], REDIS_POD["metadata"]["labels"]
    policy = OBJECTS["NetworkPolicy/driftline-redis"]["spec"]
    assert api != redis
    assert OBJECTS["Service/driftline"]["spec"]["selector"] == api
    assert OBJECTS["PodDisruptionBudget/driftline"]["spec"]["selector"]["matchLabels"] == api
    assert OBJECTS["Service/driftline-redis"]["spec"]["selector"] == redis
    assert policy["podSelector"]["matchLabels"] == redis
    assert policy["ingress"][0]["from"] == [{"podSelector": {"matchLabels": api}}]


def test_the_ports_lead_to_the_servers():
    settings = settings_in_the_pod()
    (served,) = OBJECTS["Service/driftline"]["spec"]["ports"]
    probes = [API[f"{kind}Probe"]["httpGet"] for kind in ("startup", "readiness", "liveness")]
    names = {served["targetPort"], *(probe["port"] for probe in probes)}
    assert {port_of(API, name) for name in names} == {settings.port}

    ((host, port),) = parse(settings.store).nodes
    (stored,) = OBJECTS[f"Service/{host}"]["spec"]["ports"]
    (allowed,) = OBJECTS[f"NetworkPolicy/{host}"]["spec"]["ingress"][0]["ports"]
    assert (stored["port"], allowed["port"]) == (port, stored["targetPort"])
    assert port_of(REDIS, stored["targetPort"]) == 6379  # Redis's default


def test_the_pod_runs_this_release_as_the_images_user():
    context = API_POD["spec"]["securityContext"]
    assert f"\nUSER {context['runAsUser']}:{context['runAsGroup']}\n" in DOCKERFILE
    assert API["image"] == f"driftline:{version('driftline')}"


@pytest.mark.parametrize("container", [API, REDIS], ids=["api", "redis"])
def test_the_root_is_read_only(container):
    assert container["securityContext"]["readOnlyRootFilesystem"]


def test_the_timings_leave_the_server_its_time():
    pause = int(API["lifecycle"]["preStop"]["exec"]["command"][1])
    after_sigterm = API_POD["spec"]["terminationGracePeriodSeconds"] - pause
    assert f"{after_sigterm}s" == COMPOSE["api"]["stop_grace_period"]
    assert after_sigterm > serving.UVICORN_OPTIONS["timeout_graceful_shutdown"]
    startup = API["startupProbe"]
    assert startup["periodSeconds"] * startup["failureThreshold"] > serving._LONGEST_PAUSE_SECONDS
    assert API["readinessProbe"]["timeoutSeconds"] > TIMEOUT_SECONDS


def test_the_memory_limits_leave_room():
    settings = settings_in_the_pod()
    needed = settings.workers * (WORKER_MB + settings.memory_mb)
    assert megabytes(API["resources"]["limits"]["memory"]) > needed
    maxmemory = REDIS["command"][REDIS["command"].index("--maxmemory") + 1]
    assert megabytes(REDIS["resources"]["limits"]["memory"]) > 2 * megabytes(maxmemory)


def test_redis_is_that_of_the_compose_file_and_writes_to_its_volume():
    command = shlex.split(COMPOSE["redis"]["command"])
    assert REDIS["image"] == COMPOSE["redis"]["image"]
    assert REDIS["command"][: len(command)] == command
    (claim,) = OBJECTS["StatefulSet/driftline-redis"]["spec"]["volumeClaimTemplates"]
    mount = {"name": claim["metadata"]["name"], "mountPath": REDIS["workingDir"]}
    assert REDIS["volumeMounts"] == [mount]


def test_no_secret_is_committed():
    assert not [name for name in OBJECTS if name.startswith("Secret/")]


@pytest.mark.parametrize("keys", ["", " ", ":admin", "changeme"])
def test_the_server_does_not_start_without_a_key(keys):
    """`:admin` is what the manual's command gives where `openssl` is missing."""
    with pytest.raises(InvalidInput, match="DRIFTLINE_API_KEYS"):
        settings_in_the_pod(SECRET | {"api-keys": keys}).check_access()


def test_the_servers_run_with_the_manifests_settings_and_answer_the_probes(tmp_path):
    """Only the addresses differ: both listen on loopback."""
    require("redis-server")
    variables = variables_of(REDIS)
    options = [expanded(word, variables) for word in REDIS["command"][1:]]
    redis = RedisServer(tmp_path / "redis", options, password=SECRET["redis-password"])
    settings = settings_in_the_pod().model_dump(exclude={"host", "port"}, exclude_none=True)
    settings["api_keys"] = settings["api_keys"].get_secret_value()
    settings["store"] = settings["store"].replace("driftline-redis:6379", f"127.0.0.1:{redis.port}")

    def redis_is_ready():
        *shell, script = REDIS["readinessProbe"]["exec"]["command"]
        script = script.replace("redis-cli", f"redis-cli -p {redis.port}")
        return subprocess.run([*shell, script], env=clean_environment() | variables).returncode == 0

    def probed():
        """The kubelet sends no key, and has the pod's address as the Host."""
        kinds = ("startup", "readiness", "liveness")
        paths = [API[f"{kind}Probe"]["httpGet"]["path"] for kind in kinds]
        return [http.get(path, headers={"Host": "192.0.2.7:8000"}).status_code for path in paths]

    with (
        redis,
        DriftlineServer(tmp_path, **settings) as api,
        httpx.Client(base_url=api.url, timeout=60) as http,
        Client(api.url, api_key=KEY) as client,
    ):
        assert (redis_is_ready(), probed()) == (True, [200, 200, 200])
        assert "WARNING" not in api.log.read_text()  # of a setting that can lose labels

        client.create_model("spam")
        assert http.get("/models/spam").status_code == 401
        in_the_cluster = {"Host": "driftline.shop.svc:8000", "Authorization": f"Bearer {KEY}"}
        assert http.get("/models/spam", headers=in_the_cluster).status_code == 200

        redis.kill()
        assert (redis_is_ready(), probed()) == (False, [200, 503, 200])
