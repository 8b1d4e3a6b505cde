#!/usr/bin/env bash
# Runs one of the daemons or tools of the Hadoop that Dossier's playbooks install.
set -euo pipefail
declare java jars options
declare -A heaps
security=()
# shellcheck source=/dev/null
. /etc/dossier-hadoop/environment

command=${1:-}
shift || true
become=()
((EUID)) || become=(runuser -u dossier-hadoop --)
case $command in
  whole) exec python3 /opt/dossier-hadoop/whole.py "$@" ;;
  dfs) main=(org.apache.hadoop.fs.FsShell) ;;
  dfsadmin) main=(org.apache.hadoop.hdfs.tools.DFSAdmin) ;;
  haadmin) main=(org.apache.hadoop.hdfs.tools.DFSHAAdmin) ;;
  fsck) main=(org.apache.hadoop.hdfs.tools.DFSck) ;;
  balancer) main=(org.apache.hadoop.hdfs.server.balancer.Balancer) ;;
  # It tries PRINCIPAL KEYTAB, for a keytab that is not in place yet, and that only root can read.
  login) main=(org.apache.hadoop.security.UserGroupInformation) become=(env -u KRB5PRINCIPAL -u KRB5KEYTAB) ;;
  zookeeper) main=(org.apache.zookeeper.server.quorum.QuorumPeerMain /etc/dossier-hadoop/zoo.cfg) ;;
  journalnode) main=(org.apache.hadoop.hdfs.qjournal.server.JournalNode) ;;
  namenode) main=(org.apache.hadoop.hdfs.server.namenode.NameNode) ;;
  zkfc) main=(org.apache.hadoop.hdfs.tools.DFSZKFailoverController) ;;
  datanode) main=(org.apache.hadoop.hdfs.server.datanode.DataNode) ;;
  master) main=(org.apache.hadoop.hbase.master.HMaster start) ;;
  regionserver) main=(org.apache.hadoop.hbase.regionserver.HRegionServer start) ;;
  *) echo "usage: dossier-hadoop whole|dfs|dfsadmin|haadmin|fsck|balancer [ARGUMENT...]" >&2; exit 2 ;;
esac

read -ra flags <<<"-Xmx${heaps[$command]:-512m} -XX:+ExitOnOutOfMemoryError -Djava.net.preferIPv4Stack=true $options"
flags+=(-Dorg.apache.hbase.thirdparty.io.netty.tryReflectionSetAccessible=true -Dzookeeper.jmx.log4j.disable=true "${security[@]}")
for package in java.lang java.lang.reflect java.nio java.util java.util.concurrent sun.nio.ch jdk.internal.misc jdk.internal.ref; do
  flags+=("--add-opens=java.base/$package=ALL-UNNAMED")
done

cd /
exec "${become[@]}" "$java" "${flags[@]}" -cp "/etc/dossier-hadoop:/opt/dossier-hadoop/pages:$jars/*" "${main[@]}" "$@"
