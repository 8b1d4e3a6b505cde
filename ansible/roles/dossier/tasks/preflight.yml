- name: Require an inventory that makes one cluster
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.otherwise }}"
    quiet: true
  run_once: true # noqa: run-once[task]
  vars:
    _dossier_nodes: "{{ groups.dossier | default([]) }}"
    _dossier_workers: "{{ groups.hadoop_workers | default([]) }}"
    _dossier_keytabs: "{{ (['dossier'] + _dossier_masters + _dossier_workers) | unique | product(['.keytab']) | map('join') }}"
    _dossier_lacking: "{{ [dossier_secrets_dir ~ '/keytabs/'] | product(_dossier_keytabs) | map('join') | reject('file') | map('basename') }}"
  loop_control:
    label: "{{ item.rule }}"
  loop:
    - rule: all hosts take part
      holds: "{{ (_dossier_nodes + _dossier_masters + _dossier_workers) | difference(ansible_play_hosts) | length == 0 }}"
      otherwise: Run without --limit. Each host's firewall and settings depend on the others.
    - rule: number of nodes
      holds: "{{ _dossier_nodes | length not in [0, 2] }}"
      otherwise: Give the group dossier one host, or three or more. Of two, neither could ever be stopped.
    - rule: size of Hadoop
      holds: "{{ (_dossier_masters | length in [3, 5] and _dossier_workers | length >= 3) or not (_dossier_masters or _dossier_workers) }}"
      otherwise: Give hadoop_masters three or five hosts and hadoop_workers three or more, or leave both out.
    - rule: one storage
      holds: "{{ (dossier_lake == '') == (dossier_store == '') and not (dossier_lake and _dossier_masters) }}"
      otherwise: Give both dossier_lake and dossier_store for the site's Hadoop, or else the hadoop_ groups.
    - rule: shared storage
      holds: "{{ _dossier_nodes | length == 1 or _dossier_lake != '' }}"
      otherwise: Several nodes need HDFS and HBase. Add the hadoop_ groups, or give dossier_lake and dossier_store.
    - rule: a secured Hadoop, or consent to an open one
      holds: "{{ _dossier_masters == [] or _dossier_realm != '' or hadoop_accept_open | default(false) | bool }}"
      otherwise: >-
        Without Kerberos, whoever can log in to a host, or listen between hosts, can read and change all data.
        Give hadoop_realm and hadoop_kdcs, as in docs/security.md, or accept that with hadoop_accept_open: true.
    - rule: the KDCs
      holds: "{{ _dossier_realm == '' or (hadoop_kdcs | default([]) is not string and hadoop_kdcs | default([]) | length > 0) }}"
      otherwise: Give hadoop_kdcs a list of the realm's KDCs, such as [kdc1.example.com].
    - rule: names for principals
      holds: "{{ _dossier_realm == '' or (_dossier_masters + _dossier_workers) | reject('match', '(?=.*[a-z])[a-z0-9.-]+$') == [] }}"
      otherwise: With Kerberos, the inventory must call Hadoop's hosts by their names, in lower case. An address goes in ansible_host.
    - rule: the keytabs
      holds: "{{ _dossier_realm == '' or _dossier_lacking == [] }}"
      otherwise: "{{ dossier_secrets_dir }}/keytabs lacks {{ _dossier_lacking | join(', ') }}. Export them from the KDC, as in docs/security.md."
    - rule: the bundle
      holds: "{{ (dossier_bundle ~ '/VERSION') is file }}"
      otherwise: Run this from the unpacked offline bundle, or set dossier_bundle to it.
    - rule: the model
      holds: "{{ dossier_model == '' or dossier_model is exists }}"
      otherwise: dossier_model is {{ dossier_model }}, which does not exist. Put the model there, or leave the variable out.
    - rule: the node to wipe
      holds: "{{ dossier_wipe is not defined or dossier_wipe in _dossier_nodes }}"
      otherwise: dossier_wipe must be a host of the group dossier. For a host that is gone, only take it out of the inventory.

- name: Require a host that can be set up
  ansible.builtin.assert:
    that: item.holds
    fail_msg: "{{ item.otherwise }}"
    quiet: true
  loop_control:
    label: "{{ item.rule }}"
  loop:
    - rule: the system
      holds: "{{ ansible_facts.service_mgr == 'systemd' and ansible_facts.os_family in ['Debian', 'RedHat'] }}"
      otherwise: The host must be of the Debian or Red Hat family, with systemd.
    - rule: the address
      holds: "{{ dossier_address in ansible_facts.all_ipv4_addresses }}"
      otherwise: Set dossier_address to the one of {{ ansible_facts.all_ipv4_addresses | join(', ') }} at which the other hosts reach this one.
    - rule: the rack
      holds: "{{ dossier_rack | string is match('[A-Za-z0-9_.-]+$') }}"
      otherwise: dossier_rack may have letters, digits, dots, dashes and underscores.
    - rule: the settings
      holds: "{{ dossier_settings | map('replace', '_', '-') | intersect(['data', 'http', 'lake', 'store', 'cluster', 'join', 'join-token-file']) == [] }}"
      otherwise: The playbooks set data, http, lake, store, cluster and join. Take them out of dossier_settings, and use the dossier_ variables.
    - rule: the passphrase
      holds: "{{ dossier_backup_passphrase == '' or dossier_backup_passphrase | trim | length >= 16 }}"
      otherwise: dossier_backup_passphrase needs at least 16 characters.

- name: Tell the other hosts of this one
  ansible.builtin.set_fact:
    _dossier_address: "{{ dossier_address }}"
    _dossier_rack: "{{ dossier_rack }}"
    _dossier_bundle: "{{ dossier_bundle }}"
    _dossier_secrets: "{{ dossier_secrets_dir }}"
