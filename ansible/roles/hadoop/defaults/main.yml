hadoop_realm: ""
hadoop_kdcs: []
hadoop_accept_open: false
hadoop_dir: /var/lib/dossier-hadoop
hadoop_data_dirs: ["{{ hadoop_dir }}/data"]
hadoop_heaps: {}
hadoop_java_options: ""
hadoop_hdfs_settings: {}
hadoop_hbase_settings: {}
hadoop_clients: []
hadoop_packages: "{{ ['openjdk-17-jre-headless' if ansible_facts.os_family == 'Debian' else 'java-17-openjdk-headless', 'nftables'] }}"
hadoop_java: ""
hadoop_patience: 600
