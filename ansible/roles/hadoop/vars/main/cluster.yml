_hadoop_masters: "{{ groups.hadoop_masters | default([]) }}"
_hadoop_namenodes: "{{ _hadoop_masters[:2] }}"
_hadoop_hosts: "{{ (groups.dossier + _hadoop_masters + groups.hadoop_workers | default([])) | unique | sort }}"
# In the order in which they start.
_hadoop_daemons: >-
  {{ (['zookeeper', 'journalnode'] if inventory_hostname in _hadoop_masters else [])
     + (['namenode', 'zkfc'] if inventory_hostname in _hadoop_namenodes else [])
     + (['datanode'] if inventory_hostname in groups.hadoop_workers else [])
     + (['master'] if inventory_hostname in _hadoop_namenodes else [])
     + (['regionserver'] if inventory_hostname in groups.hadoop_workers else []) }}
_hadoop_ports: [2181, 2281, 2888, 3888, 8019, 8020, 8480, 8485, 9864, 9866, 9867, 9870, 16000, 16010, 16020, 16030]
_hadoop_heaps: "{{ {'regionserver': '4g', 'namenode': '2g', 'datanode': '1g', 'master': '1g'} | combine(hadoop_heaps) }}"
_hadoop_archive: "{{ lookup('fileglob', _dossier_bundle ~ '/hadoop/jars-*.tar') }}"
_hadoop_jars: /opt/dossier-hadoop/{{ _hadoop_archive | basename | splitext | first }}
_hadoop_java: "{{ hadoop_java or _hadoop_found_java.files | map(attribute='path') | sort | first | default('') ~ '/bin/java' }}"
_hadoop_journal: "{{ hadoop_dir }}/journal/dossier/current/VERSION"
# A JournalNode that was away counts again only from the next segment of the edit log.
_hadoop_mend: ["whole {{ hadoop_patience }}", dfsadmin -rollEdits]
_hadoop_zookeepers: "{{ _hadoop_masters | product([2281 if hadoop_realm else 2181]) | map('join', ':') | join(',') }}"

_hadoop_sites:
  core: "{{ _hadoop_core | combine([_hadoop_login.core, _hadoop_secured.core] if hadoop_realm else []) }}"
  hdfs: "{{ _hadoop_hdfs | combine([_hadoop_login.hdfs, _hadoop_secured.hdfs] if hadoop_realm else [], hadoop_hdfs_settings) }}"
  hbase: "{{ _hadoop_hbase | combine([_hadoop_login.hbase, _hadoop_secured.hbase] if hadoop_realm else [], hadoop_hbase_settings) }}"

_hadoop_core:
  fs.defaultFS: hdfs://dossier
  hadoop.tmp.dir: "{{ hadoop_dir }}/tmp"
  ha.zookeeper.quorum: "{{ _hadoop_zookeepers }}"
  # A script is asked anew for each host, so adding one needs no restart.
  net.topology.script.file.name: /opt/dossier-hadoop/rack.sh

_hadoop_hdfs:
  dfs.nameservices: dossier
  dfs.ha.namenodes.dossier: nn1,nn2
  dfs.namenode.rpc-address.dossier.nn1: "{{ _hadoop_namenodes[0] }}:8020"
  dfs.namenode.rpc-address.dossier.nn2: "{{ _hadoop_namenodes[1] }}:8020"
  dfs.namenode.http-address.dossier.nn1: "{{ _hadoop_namenodes[0] }}:9870"
  dfs.namenode.http-address.dossier.nn2: "{{ _hadoop_namenodes[1] }}:9870"
  dfs.namenode.shared.edits.dir: qjournal://{{ _hadoop_masters | join(':8485;') }}:8485/dossier
  dfs.client.failover.proxy.provider.dossier: org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider
  dfs.ha.automatic-failover.enabled: true
  # The JournalNodes already let only one NameNode write.
  dfs.ha.fencing.methods: shell(/bin/true)
  dfs.namenode.name.dir: file://{{ hadoop_dir }}/name
  dfs.journalnode.edits.dir: "{{ hadoop_dir }}/journal"
  dfs.datanode.data.dir: "{{ hadoop_data_dirs | join(',') }}"
  dfs.datanode.failed.volumes.tolerated: "{{ hadoop_data_dirs | length - 1 }}"
  dfs.datanode.hostname: "{{ inventory_hostname }}"
  dfs.replication: 3
  dfs.datanode.synconclose: true
  dfs.namenode.avoid.read.stale.datanode: true
  dfs.namenode.avoid.write.stale.datanode: true
  # With three DataNodes and one of them down, HBase's log has none to replace it with.
  dfs.client.block.write.replace-datanode-on-failure.best-effort: true
  # After a reboot, a copy ordered while the host was down is ordered again only when this has passed,
  dfs.namenode.reconstruction.pending.timeout-sec: 60
  # and a half-written block on it gives way to a whole one only at its next report, by default in six hours.
  dfs.blockreport.intervalMsec: 120000

_hadoop_hbase:
  hbase.cluster.distributed: true
  hbase.rootdir: hdfs://dossier/hbase
  hbase.tmp.dir: "{{ hadoop_dir }}/tmp"
  hbase.zookeeper.quorum: "{{ _hadoop_zookeepers }}"
  hbase.master.hostname: "{{ inventory_hostname }}"
  hbase.unsafe.regionserver.hostname: "{{ inventory_hostname }}"
  hbase.wal.provider: filesystem
  # Otherwise a power cut could lose documents that Dossier counts as served.
  hbase.wal.hsync: true
  # How long the regions of a dead host stay unserved.
  zookeeper.session.timeout: 30000
