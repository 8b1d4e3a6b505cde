- name: Copy the tools
  ansible.builtin.copy:
    src: "{{ item.src }}"
    dest: "{{ item.dest }}"
    mode: "{{ '0755' if item.src.endswith('.sh') else '0644' }}"
  loop:
    - {src: dossier-hadoop.sh, dest: /usr/local/bin/dossier-hadoop}
    - {src: rack.sh, dest: /opt/dossier-hadoop/rack.sh}
    - {src: whole.py, dest: /opt/dossier-hadoop/whole.py}
    - {src: log4j.properties, dest: /etc/dossier-hadoop/log4j.properties}
  loop_control:
    label: "{{ item.dest }}"

# A change in /etc needs a restart, and one in /opt does not.
- name: Write the settings
  ansible.builtin.template:
    src: "{{ item.src }}.j2"
    dest: "{{ item.dest }}"
    mode: "0644"
  loop:
    - {src: site.xml, site: "{{ _hadoop_sites.core }}", dest: /etc/dossier-hadoop/core-site.xml}
    - {src: site.xml, site: "{{ _hadoop_sites.hdfs }}", dest: /etc/dossier-hadoop/hdfs-site.xml}
    - {src: site.xml, site: "{{ _hadoop_sites.hbase }}", dest: /etc/dossier-hadoop/hbase-site.xml}
    - {src: zoo.cfg, dest: /etc/dossier-hadoop/zoo.cfg}
    - {src: environment, dest: /etc/dossier-hadoop/environment}
    - {src: dossier-hadoop@.service, dest: /etc/systemd/system/dossier-hadoop@.service}
    - {src: racks, dest: /opt/dossier-hadoop/racks}
    - {src: cluster.json, dest: /opt/dossier-hadoop/cluster.json}
  loop_control:
    label: "{{ item.dest }}"

- name: Number the ZooKeeper server
  ansible.builtin.copy:
    content: "{{ _hadoop_masters.index(inventory_hostname) + 1 }}\n"
    dest: "{{ hadoop_dir }}/zookeeper/myid"
    owner: dossier-hadoop
    mode: "0600"
  when: inventory_hostname in _hadoop_masters
