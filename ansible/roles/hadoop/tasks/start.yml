- name: Have systemd read the units
  ansible.builtin.systemd_service:
    daemon_reload: true

- name: Find what of HDFS this host holds
  ansible.builtin.command:
    argv: "{{ ['ls', hadoop_dir ~ '/name/current/VERSION', _hadoop_journal] + hadoop_data_dirs | product(['/current/VERSION']) | map('join') }}"
  register: _hadoop_held
  changed_when: false
  failed_when: false

- name: Tell the other hosts
  ansible.builtin.set_fact:
    _hadoop_has:
      name: "{{ hadoop_dir ~ '/name/current/VERSION' in _hadoop_held.stdout_lines }}"
      journal: "{{ _hadoop_journal in _hadoop_held.stdout_lines }}"
      any: "{{ _hadoop_held.stdout != '' }}"
      journal_file: "{{ _hadoop_journal }}"

- name: Start ZooKeeper and HDFS
  vars:
    _hadoop_all: "{{ ansible_play_hosts | map('extract', hostvars) }}"
    _hadoop_is_new: "{{ _hadoop_all | selectattr('_hadoop_has.any') | length == 0 }}"
    _hadoop_journals: "{{ _hadoop_all | selectattr('_hadoop_has.journal') }}"
    _hadoop_is_first: "{{ inventory_hostname == _hadoop_namenodes[0] }}"
  block:
    - name: Refuse to format over data
      ansible.builtin.assert:
        that: _hadoop_is_new or (_hadoop_all | selectattr('_hadoop_has.name') | length > 0 and _hadoop_journals | length * 2 > _hadoop_masters | length)
        fail_msg: >-
          Some hosts hold HDFS's data, but no NameNode or too few JournalNodes do. Mount their disks, or correct hadoop_dir.
          To give up all data and start again, empty hadoop_dir and hadoop_data_dirs on every host.
        quiet: true

    - name: Give a JournalNode that has lost its disk its identity back
      when: not _hadoop_is_new and 'journalnode' in _hadoop_daemons and not _hadoop_has.journal
      ansible.builtin.include_tasks: journal.yml

    - name: Start the quorums
      ansible.builtin.include_tasks: run.yml
      vars:
        _hadoop_these: [zookeeper, journalnode]

    - name: Wait for them
      ansible.builtin.wait_for:
        host: "{{ _dossier_address }}"
        port: "{{ item }}"
      loop: [2181, 8485]
      when: "'journalnode' in _hadoop_daemons"

    - name: Format a new HDFS
      ansible.builtin.command: /usr/local/bin/dossier-hadoop namenode -format -nonInteractive
      changed_when: true
      when: _hadoop_is_new and _hadoop_is_first

    - name: Start the NameNodes that have their data
      ansible.builtin.include_tasks: run.yml
      vars:
        _hadoop_these: [namenode]
      when: _hadoop_has.name or (_hadoop_is_new and _hadoop_is_first)

    - name: Copy it to one that has none
      ansible.builtin.command: /usr/local/bin/dossier-hadoop namenode -bootstrapStandby -nonInteractive
      register: _hadoop_copied
      until: _hadoop_copied.rc == 0
      retries: 5
      delay: 3
      changed_when: true
      when: "'namenode' in _hadoop_daemons and not _hadoop_has.name and not (_hadoop_is_new and _hadoop_is_first)"

- name: See whether the failover controller runs
  ansible.builtin.stat:
    path: /run/dossier-hadoop-zkfc
  register: _hadoop_controller

- name: Make its place in ZooKeeper, unless there is one
  ansible.builtin.command: /usr/local/bin/dossier-hadoop zkfc -formatZK -nonInteractive
  register: _hadoop_placed
  changed_when: _hadoop_placed.rc == 0
  failed_when: _hadoop_placed.rc not in [0, 2]
  when: inventory_hostname == _hadoop_namenodes[0] and not _hadoop_controller.stat.exists

- name: Start the rest of HDFS
  ansible.builtin.include_tasks: run.yml
  vars:
    _hadoop_these: [namenode, zkfc, datanode]

- name: Make the lake's folder
  when: inventory_hostname == _hadoop_namenodes[0]
  block:
    - name: Ask who owns the lake's folder
      ansible.builtin.command: /usr/local/bin/dossier-hadoop dfs -stat %u /dossier
      register: _hadoop_owner
      until: _hadoop_owner.rc == 0 or 'No such file' in _hadoop_owner.stderr
      retries: 5
      changed_when: false
      failed_when: _hadoop_owner.rc != 0 and 'No such file' not in _hadoop_owner.stderr

    - name: Give it to Dossier
      ansible.builtin.command: /usr/local/bin/dossier-hadoop dfs {{ item }} /dossier
      loop: [-mkdir -p, -chmod 750, -chown dossier:dossier]
      changed_when: true
      when: _hadoop_owner.stdout != 'dossier'

- name: Start HBase
  ansible.builtin.include_tasks: run.yml
  vars:
    _hadoop_these: [master, regionserver]

- name: Wait until all of Hadoop runs
  ansible.builtin.command: /usr/local/bin/dossier-hadoop whole {{ hadoop_patience }} running
  changed_when: false
  when: inventory_hostname == _hadoop_namenodes[0]

# HBase closes its other folders itself. This one has the keys at which regions begin.
- name: Close the HBase master's folder to the realm's users
  when: hadoop_realm != '' and inventory_hostname == _hadoop_namenodes[0]
  block:
    - name: Ask for its mode
      ansible.builtin.command: /usr/local/bin/dossier-hadoop dfs -stat %a /hbase/MasterData
      register: _hadoop_mode
      changed_when: false

    - name: Change it
      ansible.builtin.command: /usr/local/bin/dossier-hadoop dfs -chmod 700 /hbase/MasterData
      changed_when: true
      when: _hadoop_mode.stdout != '700'
