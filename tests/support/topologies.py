"""A Redis Cluster, and a primary with Sentinels, on loopback with TLS and passwords."""

from contextlib import ExitStack
from urllib.parse import quote, urlencode

import trustme
from redis.crc import key_slot

from benchmarks.processes import RedisServer, free_port
from tests.support.waiting import wait_until

PASSWORD, SENTINEL_PASSWORD = "hush/@,1", "hush&2"


class Topology(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.servers = folder, []
        authority, self.ca = trustme.CA(), str(folder / "ca.pem")
        authority.cert_pem.write_to_path(self.ca)
        pem = authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem
        pem.write_to_path(folder / "server.pem")

    def add(self, *options, password=PASSWORD, sentinel_file=None):
        folder, pem = self.folder / str(len(self.servers)), str(self.folder / "server.pem")
        tls = ["--tls-cert-file", pem, "--tls-key-file", pem, "--tls-ca-cert-file", self.ca]
        tls += ["--tls-replication", "yes", "--tls-auth-clients", "no"]
        own = [*RedisServer.DURABLE, "--masterauth", password, "--repl-diskless-sync-delay", "0"]
        if sentinel_file:
            folder.mkdir()
            (folder / "sentinel.conf").write_text(sentinel_file)
            own = ["sentinel.conf", "--sentinel"]
        options = (*own, *tls, "--requirepass", password, *map(str, options))
        server = RedisServer(folder, options, ssl=True, ssl_ca_certs=self.ca, password=password)
        self.servers.append(self.enter_context(server))
        return server

    def url_of(self, scheme, servers, path="", **options):
        nodes = ",".join(f"127.0.0.1:{server.port}" for server in servers)
        query = urlencode({"ssl_ca_certs": self.ca} | options)
        return f"{scheme}://:{quote(PASSWORD, safe='')}@{nodes}{path}?{query}"


def ask(server, *command):
    with server.client() as client:
        return client.execute_command(*command)


def wait_for_link(replica):
    wait_until(lambda: ask(replica, "INFO").get("master_link_status") == "up")


class Watched(Topology):
    """A primary, two replicas and three Sentinels."""

    def start(self):
        self._primary = self.add()
        for _ in range(2):
            wait_for_link(self.add("--replicaof", "127.0.0.1", self._primary.port))
        settings = f"""
            sentinel monitor main 127.0.0.1 {self._primary.port} 2
            sentinel auth-pass main {PASSWORD}
            sentinel down-after-milliseconds main 1500
            sentinel failover-timeout main 3000
        """
        sentinels = [self.add(password=SENTINEL_PASSWORD, sentinel_file=settings) for _ in range(3)]
        for sentinel in sentinels:
            wait_until(lambda sentinel=sentinel: self._knows_all(sentinel))
        options = {"sentinel_password": SENTINEL_PASSWORD}
        self.url = self.url_of("rediss+sentinel", sentinels, "/main/1", **options)

    def primary_of(self, model):
        return self._primary

    def _knows_all(self, sentinel):
        with sentinel.client() as client:
            state = client.sentinel_master("main")
        return (state["num-other-sentinels"], state["num-slaves"]) == (2, 2)


class Cluster(Topology):
    """Three primaries, each with two replicas."""

    SHARE = 5462  # slots

    def start(self):
        buses = [free_port() for _ in range(9)]
        options = ["--cluster-enabled", "yes", "--tls-cluster", "yes"]
        nodes = [
            self.add(*options, "--cluster-node-timeout", 1500, "--cluster-port", b) for b in buses
        ]
        for index, node in enumerate(nodes):
            ask(node, "CLUSTER SET-CONFIG-EPOCH", index + 1)
            if index < 3:
                slots = range(16384)[index * self.SHARE :][: self.SHARE]
                ask(node, "CLUSTER", "ADDSLOTSRANGE", slots[0], slots[-1])
        for index, node in enumerate(nodes):
            for other, bus in zip(nodes[:index], buses, strict=False):
                ask(node, "CLUSTER MEET", "127.0.0.1", other.port, bus)
        ids = [ask(node, "CLUSTER", "MYID") for node in nodes]
        for index, node in enumerate(nodes):
            wait_until(lambda node=node: all(id in ask(node, "CLUSTER", "NODES") for id in ids))
            if index >= 3:
                ask(node, "CLUSTER REPLICATE", ids[index % 3])
                wait_for_link(node)
        for node in nodes:
            wait_until(lambda node=node: self._knows_all(node))
        self.url = self.url_of("rediss+cluster", nodes[:3])

    def primary_of(self, model):
        return self.servers[key_slot(model.encode()) // self.SHARE]

    def _knows_all(self, node):
        is_up = b"cluster_state:ok" in ask(node, "CLUSTER", "INFO")
        return is_up and ask(node, "CLUSTER", "NODES").count(b"slave") == 6
