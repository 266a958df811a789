"""One local Ray cluster for all these tests, started from the example's config by `serve run`.

Every Serve replica listens on all interfaces, and no switch stops it. So they need a network
namespace that has only loopback:

    unshare --net sh -c 'ip link set lo up && pytest -m cluster'
"""

import json
import socket
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import httpx
import pytest
from click.testing import CliRunner

from support.postgres import free_port, running_postgres
from support.serving import events_of

KEY = "the-clusters-key"
PATIENCE = 600  # seconds; Ray starts a dozen processes, perhaps on one busy core

RAY_STAYS_HERE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too: no route to 8.8.8.8 is looked up
}
RAY_WAITS = {
    "RAY_worker_niceness": 0,  # or any other work on the machine starves the replicas
    "RAY_DASHBOARD_STARTUP_TIMEOUT_S": PATIENCE,
    "RAY_raylet_start_wait_time_s": PATIENCE,
    "RAY_agent_register_timeout_ms": PATIENCE * 1000,
    "RAY_worker_register_timeout_seconds": PATIENCE,
    "RAY_health_check_failure_threshold": PATIENCE,
    "RAY_SERVE_PROXY_HEALTH_CHECK_TIMEOUT_S": PATIENCE,
    "RAY_SERVE_PROXY_READY_CHECK_TIMEOUT_S": PATIENCE,
    "RAY_SERVE_QUEUE_LENGTH_RESPONSE_DEADLINE_S": 20,  # or a slow replica is passed over
    "RAY_SERVE_MAX_QUEUE_LENGTH_RESPONSE_DEADLINE_S": 20,
}


@dataclass
class Cluster:
    client: httpx.Client
    folder: Path  # the data folder
    root: Path  # the data root
    database_url: str

    def notes(self, event, about=""):
        lines = (self.folder / "notes.jsonl").read_text().split("\n")[:-1]
        notes = [note for note in map(json.loads, lines) if note["event"] == event]
        return [note for note in notes if about in note.get("question", "")]

    def pids(self, event, about=""):
        return {note["pid"] for note in self.notes(event, about)}

    @contextmanager
    def holding(self, text):
        (self.folder / "hold.new").write_text(text)
        (self.folder / "hold.new").rename(self.folder / "hold")
        try:
            yield
        finally:
            (self.folder / "hold").unlink()

    @staticmethod
    def until(condition):
        """Seldom, since each look may cost several processes their time."""
        deadline = time.monotonic() + PATIENCE
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never held"
            time.sleep(0.5)
        return value

    def ended(self, job_id):
        name, job = events_of(self.client.get(f"/v1/jobs/{job_id}/events"))[-1]
        assert name == "result", job
        return job

    def wait_for_both_replicas(self):
        """Until the front sends requests to two live ones."""

        def replicas():
            with suppress(httpx.TransportError):
                lines = self.client.get("/metrics").text.splitlines()
                return sum('viscot_max_requests{deployment="Answering"' in line for line in lines)

        self.until(lambda: replicas() == 2)


@pytest.fixture(scope="module")
def ray_cluster(tmp_path_factory):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail(__doc__)
    home = tmp_path_factory.mktemp("home")
    # Unless this file names a provider, Ray asks three clouds' metadata servers which it is on.
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
    variables = {"HOME": home, "PYTHONPATH": Path(__file__).parents[2], "VISCOT_API_KEY": KEY}
    with (
        pytest.MonkeyPatch.context() as patch,
        running_postgres() as postgres,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short,  # for sockets' paths
    ):
        variables["VISCOT_DATABASE_URL"] = url = postgres.new_database()
        for name, value in (RAY_STAYS_HERE | RAY_WAITS | variables).items():
            patch.setenv(name, str(value))
        import ray
        from ray._private import ray_constants
        from ray._private.authentication import authentication_token_setup
        from ray._private.node import Node
        from ray._private.parameter import RayParams
        from ray._raylet import DASHBOARD_AGENT_LISTEN_PORT_NAME as PORT_NAME
        from ray._raylet import persist_port

        class PatientNode(Node):
            def start_ray_processes(self):
                port = parameters.dashboard_agent_listen_port  # the one that it isn't told
                persist_port(self.get_session_dir_path(), self._node_id, PORT_NAME, port)
                super().start_ray_processes()

        assert not ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported before its switches were set"
        # What ray.init starts, but with set ports: the node gives its agents 15 s to pick any.
        ports = ("metrics_agent", "metrics_export", "dashboard_agent_listen", "runtime_env_agent")
        parameters = RayParams(
            node_ip_address="127.0.0.1",
            num_cpus=1,
            num_gpus=0,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
            object_store_memory=200 << 20,
            temp_dir=short,
            gcs_server_port=2000,
            **{f"{name}_port": 2001 + n for n, name in enumerate(ports)},
        )
        authentication_token_setup.ensure_token_if_auth_enabled()
        # Any other kind of cluster tells Ray's makers that it has turned usage stats off.
        node = PatientNode(parameters, head=True, ray_init_cluster=True)
        try:
            ray.init(node.address, namespace="serve", _node_ip_address="127.0.0.1")
            yield url
        finally:
            ray.shutdown()
            node.kill_all_processes(check_alive=False, wait=True)


@pytest.fixture(scope="module")
def deployed(ray_cluster, tmp_path_factory):
    import yaml
    from ray import serve
    from ray.serve.scripts import run

    folder, root, port = *map(tmp_path_factory.mktemp, ("data", "root")), free_port()
    config = yaml.safe_load((Path(__file__).parents[3] / "examples/ray-serve.yaml").read_text())
    config["http_options"] = {"host": "127.0.0.1", "port": port}
    [app] = config["applications"]
    app["import_path"] = app["import_path"].replace("viscot.server.", "support.")
    app["args"] |= {"data_dir": str(folder), "data_root": [str(root)], "writer": "served"}
    app["args"] |= {"max_requests": 8, "max_body_mb": 1, "job_yield_seconds": 0}
    for deployment in app["deployments"]:
        deployment |= {"ray_actor_options": {"num_cpus": 0}, "health_check_timeout_s": PATIENCE}
    (path := root / "serve.yaml").write_text(yaml.safe_dump(config))
    with mock.patch("ray.serve._private.api.HTTP_PROXY_TIMEOUT", PATIENCE):
        started = CliRunner().invoke(run, [str(path), "--non-blocking"], catch_exceptions=False)

    def is_running():
        status = serve.status().applications["viscot"]
        assert status.status != "DEPLOY_FAILED", status
        return status.status == "RUNNING"

    assert started.exit_code == 0, started.output
    Cluster.until(is_running)
    headers, url = {"Authorization": f"Bearer {KEY}"}, f"http://127.0.0.1:{port}"
    with httpx.Client(base_url=url, headers=headers, timeout=PATIENCE, trust_env=False) as client:
        yield Cluster(client, folder, root, ray_cluster)


@pytest.fixture
def cluster(deployed):
    deployed.wait_for_both_replicas()
    return deployed
