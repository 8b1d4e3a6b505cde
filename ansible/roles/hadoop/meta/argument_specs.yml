argument_specs:
  main:
    short_description: Installs ZooKeeper, HDFS and HBase from the offline bundle
    options:
      hadoop_realm:
        type: str
        description: "The Kerberos realm. With it, Hadoop requires a login and encrypts its traffic. The keytabs are in keytabs, in dossier_secrets_dir."
      hadoop_kdcs: {type: list, elements: str, default: [], description: "The realm's KDCs, as HOST or HOST:PORT."}
      hadoop_accept_open:
        type: bool
        default: false
        description: "Without a realm, says that whoever can log in to a host, or listen between hosts, may read and change all data."
      hadoop_dir: {type: str, default: /var/lib/dossier-hadoop, description: "Folder of ZooKeeper, the JournalNode and the NameNode."}
      hadoop_data_dirs: {type: list, elements: str, description: "The DataNode's folders, one on each disk. Default: data, in hadoop_dir."}
      hadoop_heaps:
        type: dict
        default: {}
        description: "Largest heaps by daemon. Default: regionserver 4g, namenode 2g, datanode and master 1g, and the others 512m."
      hadoop_java_options: {type: str, description: More options for every daemon's Java.}
      hadoop_hdfs_settings: {type: dict, default: {}, description: More properties for hdfs-site.xml.}
      hadoop_hbase_settings: {type: dict, default: {}, description: More properties for hbase-site.xml.}
      hadoop_clients:
        type: list
        elements: str
        default: []
        description: "Other IPv4 addresses or networks, such as Spark's, that the firewall lets in. Without a realm, they can read and change everything."
      hadoop_packages: {type: list, elements: str, description: "From the host's own repositories. Default: Java 17 and nftables."}
      hadoop_java: {type: str, description: "Path of Java 17. Default: that of the package."}
      hadoop_patience: {type: int, default: 600, description: Seconds to wait until Hadoop is whole.}
