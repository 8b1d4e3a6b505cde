# Three nodes on the site's own HDFS and HBase, with Kerberos. The lake's folder must exist, and be the principal's.
dossier:
  hosts:
    node1.example.com: {dossier_rack: a}
    node2.example.com: {dossier_rack: b}
    node3.example.com: {dossier_rack: c}
  vars:
    dossier_model: "{{ inventory_dir }}/model"
    dossier_lake: hdfs://nameservice1/apps/dossier
    dossier_store: hbase://zk1.example.com:2181,zk2.example.com:2181,zk3.example.com:2181/dossier
    dossier_files:
      dossier.keytab: "{{ inventory_dir }}/secrets/dossier.keytab"
    dossier_settings:
      hadoop-conf: /etc/hadoop/conf
      keytab: /etc/dossier/dossier.keytab
