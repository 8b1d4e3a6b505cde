- name: Read what this host was last set up with
  ansible.builtin.command: cat /opt/dossier-hadoop/cluster.json
  register: _hadoop_last
  changed_when: false
  failed_when: false
  check_mode: false

- name: Compare it with the inventory
  when: _hadoop_last.rc == 0
  vars:
    _hadoop_before: "{{ _hadoop_last.stdout | from_json if _hadoop_last.rc == 0 else {'data_dirs': []} }}"
  block:
    - name: Look into the folders that are no longer listed
      ansible.builtin.stat:
        path: "{{ item }}/current/VERSION"
      loop: "{{ _hadoop_before.data_dirs | difference(hadoop_data_dirs) }}"
      register: _hadoop_dropped

    - name: Require every folder that holds blocks
      ansible.builtin.assert:
        that: _hadoop_dropped.results | selectattr('stat.exists') == []
        fail_msg: >-
          hadoop_data_dirs must still list {{ _hadoop_before.data_dirs | join(', ') }}, where HDFS has blocks.
          To give up a disk, unmount it and take it out of the list for one host at a time.
        quiet: true

    - name: Require the same masters
      ansible.builtin.assert:
        that: _hadoop_before.masters == _hadoop_masters
        fail_msg: hadoop_masters must stay {{ _hadoop_before.masters | join(', ') }}, in that order. Give a replacement the old host's name.
        quiet: true

    - name: See whether a keytab has ever logged in here
      ansible.builtin.stat:
        path: "{{ _hadoop_keytab }}"
        get_checksum: false
      register: _hadoop_keys

    # ZooKeeper would keep HBase and the failover controllers from their own records.
    - name: Require a realm, once there has been one
      ansible.builtin.assert:
        that: hadoop_realm != '' or _hadoop_before.realm | default('') == '' or not _hadoop_keys.stat.exists
        fail_msg: This Hadoop has been secured, and cannot be opened again. Give hadoop_realm, which was {{ _hadoop_before.realm | default('') }}.
        quiet: true

    - name: Find the daemons that run
      ansible.builtin.find:
        paths: /run
        patterns: dossier-hadoop-*
        file_type: directory
      register: _hadoop_running

    - name: Read the CA that they trust
      ansible.builtin.command: cat /etc/dossier-hadoop/ca.pem
      register: _hadoop_ca
      changed_when: false
      failed_when: false
      check_mode: false

    # Daemons that differ in these cannot talk to each other, so they cannot restart one host at a time.
    - name: Require the same realm and CA while Hadoop runs
      ansible.builtin.assert:
        that: item.holds
        fail_msg: >-
          {{ item.otherwise }} all must stop first. Run
          `ansible -i INVENTORY all --become -a "systemctl stop dossier.service* dossier-hadoop@*"`, and then the playbook site.
        quiet: true
      when: _hadoop_running.matched > 0
      loop_control:
        label: "{{ item.rule }}"
      loop:
        - rule: the realm
          holds: "{{ _hadoop_before.realm | default('') == hadoop_realm }}"
          otherwise: Hadoop runs with {{ _hadoop_before.realm | default('no realm', true) }}. To change hadoop_realm,
        - rule: the CA
          holds: "{{ not _hadoop_before.realm | default('') or _hadoop_ca.stdout == lookup('file', _hadoop_certificates ~ '/ca.pem', errors='ignore') }}"
          otherwise: Hadoop's CA is not the one in {{ _hadoop_certificates }}. Put that folder back. For a new CA,
