"""Two hosts in network namespaces of our own, joined by one link that can be cut or made lossy."""

import secrets
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

COORDINATOR_ADDRESS, CAMERA_ADDRESS = "10.77.0.1", "10.77.0.2"


def run(*command, **options):
    subprocess.run(command, check=True, capture_output=True, **options)


@dataclass(frozen=True)
class Host:
    namespace: str

    @property
    def prefix(self):
        return ["ip", "netns", "exec", self.namespace]

    def ip(self, line):
        run("ip", "-n", self.namespace, *line.split())

    def drop(self, percent):
        """Of the packets that come in."""
        rule = {0: "", 100: "drop"}.get(percent, f"numgen random mod 100 < {percent} drop")
        rule = rule and f'iifname "link" {rule};'
        rules = (
            f"flush ruleset\ntable inet t {{ chain c {{ type filter hook input priority 0; {rule} }}; }}\n"
        )
        run(*self.prefix, "nft", "-f", "-", input=rules.encode())


@contextmanager
def new_host():
    host = Host(f"rig-{secrets.token_hex(4)}")
    run("ip", "netns", "add", host.namespace)
    try:
        host.ip("link set lo up")
        yield host
    finally:
        run("ip", "netns", "delete", host.namespace)


def plug(host, address, into, port):
    host.ip(f"link add name link type veth peer name {port} netns {into.namespace}")
    # Or the kernel passes 64 kB at a time, and a loss of 5% hardly shows.
    host.ip("link set dev link gso_max_segs 1 up")
    host.ip(f"address add {address}/24 dev link")
    into.ip(f"link set dev {port} up")


@contextmanager
def two_hosts():
    """The coordinator's, the cameras', and the switch between them, whose ports are `a` and `b`."""
    with ExitStack() as stack:
        coordinator, cameras, switch = (stack.enter_context(new_host()) for _ in range(3))
        plug(coordinator, COORDINATOR_ADDRESS, switch, "a")
        plug(cameras, CAMERA_ADDRESS, switch, "b")
        for line in (
            "add name br type bridge",
            "set dev a master br",
            "set dev b master br",
            "set dev br up",
        ):
            switch.ip(f"link {line}")
        yield coordinator, cameras, switch
