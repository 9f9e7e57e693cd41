"""Start the services, and run every check on the built image."""

import sys
from pathlib import Path

from scripts.rehearsal import compose_checks, container_checks, proxy_checks, wheel_checks
from scripts.rehearsal.image import Buildah
from scripts.rehearsal.network import Network
from scripts.rehearsal.services import Container, Proxy, Redis, read_compose_file
from scripts.smoke import expect


def main(folder: Path) -> None:
    services = read_compose_file()
    published = {name: [p["host_ip"] for p in s.get("ports", [])] for name, s in services.items()}
    only_the_proxy = {"proxy": ["127.0.0.1"], "api": [], "redis": []}
    expect("only the proxy is published", published, only_the_proxy)

    network = Network(folder)
    proxy = Proxy(folder / "proxy", services["proxy"])
    proxy_checks.check(proxy, network)

    redis_host = network.add_host()
    container = Container.create(Buildah(folder), redis_host)
    wheel_checks.check(folder, container)
    container_checks.check_alone(container, network)
    with Redis(folder / "redis", services["redis"], redis_host) as redis:
        api = container.as_service(services["api"])
        compose_checks.check(api, proxy, redis, network)
        container_checks.check_as_pod(api, network)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
