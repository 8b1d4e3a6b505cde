# Three racks, with ZooKeeper, HDFS and HBase from the bundle. It can lose any one rack.
all:
  hosts:
    node1.example.com: {dossier_rack: a}
    node2.example.com: {dossier_rack: b}
    node3.example.com: {dossier_rack: c}
  vars:
    # The keytabs go in secrets/keytabs; see docs/security.md. Without a KDC, replace these two lines by hadoop_accept_open: true.
    hadoop_realm: EXAMPLE.COM
    hadoop_kdcs: [kdc1.example.com, kdc2.example.com]
    hadoop_data_dirs: ["{{ hadoop_dir }}/data"] # a folder on each disk; add to it, and take none away
    dossier_model: "{{ inventory_dir }}/model"
  children:
    dossier:
      hosts:
        node[1:3].example.com:
    # ZooKeeper and a JournalNode on each; a NameNode and an HBase master on the first two. Keep their names and order.
    hadoop_masters:
      hosts:
        node[1:3].example.com:
    # A DataNode and a RegionServer on each.
    hadoop_workers:
      hosts:
        node[1:3].example.com:
