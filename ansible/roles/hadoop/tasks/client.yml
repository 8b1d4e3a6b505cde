- name: Make the folder of Hadoop's settings for Dossier
  ansible.builtin.file:
    path: /etc/dossier/hadoop
    state: directory
    group: dossier
    mode: "0750"

- name: Write how Dossier logs in to Hadoop
  ansible.builtin.template:
    src: "{{ item.src }}.j2"
    dest: /etc/dossier/hadoop/{{ item.dest }}
    group: dossier
    mode: "0640"
  loop:
    - {src: krb5.conf, dest: krb5.conf}
    - {src: site.xml, site: "{{ _hadoop_login.core }}", dest: core-site.xml}
    - {src: site.xml, site: "{{ _hadoop_login.hdfs }}", dest: hdfs-site.xml}
    - {src: site.xml, site: "{{ _hadoop_login.hbase }}", dest: hbase-site.xml}
  loop_control:
    label: "{{ item.dest }}"

- name: Copy Dossier's keytab
  ansible.builtin.copy:
    src: "{{ _dossier_secrets }}/keytabs/dossier.keytab"
    dest: /etc/dossier/hadoop/dossier.keytab
    group: dossier
    mode: "0640"
  diff: false
