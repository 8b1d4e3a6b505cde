"""Exits 0 once ZooKeeper, HDFS and HBase could lose a host: whole.py [SECONDS_TO_WAIT [running]]

With "running", HDFS may still be making copies of its blocks.
"""

from __future__ import annotations

import json
import socket
import ssl
import sys
import time
import urllib.request
from collections.abc import Iterator
from pathlib import Path
from typing import Any

CLUSTER = json.loads(Path("/opt/dossier-hadoop/cluster.json").read_text())
SCHEME = "https" if CLUSTER["realm"] else "http"
TRUST = ssl.create_default_context(cafile="/etc/dossier-hadoop/ca.pem") if CLUSTER["realm"] else None
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=TRUST))


def bean(host: str, port: int, name: str) -> dict[str, Any]:
    """One JMX bean of a daemon. It is empty while the daemon is down or starting."""
    try:
        with DIRECT.open(f"{SCHEME}://{host}:{port}/jmx?qry=Hadoop:{name}", timeout=10) as answer:
            return dict(json.load(answer)["beans"][0])
    except (OSError, LookupError, ValueError):
        return {}


def listens(host: str, port: int) -> bool:
    with socket.socket() as line:
        line.settimeout(10)
        return line.connect_ex((host, port)) == 0


def zookeeper_serves(host: str) -> bool:
    try:
        with socket.create_connection((host, 2181), timeout=10) as line:
            line.sendall(b"srvr")
            return b"Mode: " in line.makefile("rb").read()
    except OSError:
        return False


def quorum_troubles(masters: list[str]) -> Iterator[str]:
    for host in masters:
        if not zookeeper_serves(host):
            yield f"ZooKeeper on {host} does not serve"
        if not bean(host, 8480, "service=JournalNode,name=JournalNodeInfo"):
            yield f"the JournalNode on {host} does not answer"


def hdfs_troubles(namenodes: list[str], workers: list[str]) -> Iterator[str]:
    states = []
    for host in namenodes:
        states.append(bean(host, 9870, "service=NameNode,name=NameNodeStatus").get("State"))
        if bean(host, 9870, "service=NameNode,name=NameNodeInfo").get("Safemode") != "":
            yield f"the NameNode on {host} is down or in safe mode"
        if not listens(host, 8019):
            yield f"the failover controller on {host} is down"
    if states.count("active") != 1:
        yield "there is no active NameNode"
    for host in workers:
        links = json.loads(bean(host, 9864, "service=DataNode,name=DataNodeInfo").get("BPServiceActorInfo", "[]"))
        if sum(link["ActorState"] == "RUNNING" for link in links) < len(namenodes):
            yield f"the DataNode on {host} does not report to both NameNodes"


def block_troubles(namenodes: list[str]) -> Iterator[str]:
    for host in namenodes:
        blocks = bean(host, 9870, "service=NameNode,name=FSNamesystem")
        short = sum(blocks.get(count, 0) for count in ("LowRedundancyBlocks", "PendingReconstructionBlocks"))
        if blocks.get("tag.HAState") == "active" and (short or blocks["MissingBlocks"]):
            yield f"HDFS lacks copies of {short} blocks, and all of {blocks['MissingBlocks']}; see `dossier-hadoop fsck /`"


def hbase_troubles(masters: list[str], workers: list[str]) -> Iterator[str]:
    servers = {host: bean(host, 16010, "service=HBase,name=Master,sub=Server") for host in masters}
    for host, server in servers.items():
        if not server:
            yield f"the HBase master on {host} does not answer"
    active = [host for host, server in servers.items() if server.get("tag.isActiveMaster") == "true"]
    if not active or not servers[active[0]].get("masterFinishedInitializationTime"):
        yield "there is no active HBase master"
        return
    live = servers[active[0]].get("tag.liveRegionServers", "").split(";")
    for host in workers:
        name = bean(host, 16030, "service=HBase,name=RegionServer,sub=Server").get("tag.serverName")
        if name not in live:
            yield f"the RegionServer on {host} has not registered"
    if bean(active[0], 16010, "service=HBase,name=Master,sub=AssignmentManager").get("ritCount") != 0:
        yield "HBase is moving regions"


def troubles() -> list[str]:
    return [
        *quorum_troubles(CLUSTER["masters"]),
        *hdfs_troubles(CLUSTER["namenodes"], CLUSTER["workers"]),
        *([] if "running" in sys.argv else block_troubles(CLUSTER["namenodes"])),
        *hbase_troubles(CLUSTER["namenodes"], CLUSTER["workers"]),
    ]


def main() -> None:
    deadline = time.monotonic() + float(sys.argv[1] if len(sys.argv) > 1 else 0)
    while found := troubles():
        if time.monotonic() > deadline:
            sys.exit("\n".join([*found, "See `journalctl --unit 'dossier-hadoop@*'` on that host."]))
        time.sleep(2)
    print("ZooKeeper, HDFS and HBase are whole.")


if __name__ == "__main__":
    main()
