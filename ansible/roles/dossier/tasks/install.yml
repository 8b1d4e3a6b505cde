- name: Ask which version is installed
  ansible.builtin.command: /usr/bin/dossier version --json
  register: _dossier_installed
  changed_when: false
  failed_when: false
  check_mode: false

- name: Install the bundle's version
  when: _dossier_installed.rc != 0 or (_dossier_installed.stdout | from_json).version != _dossier_version
  vars:
    _dossier_kind: "{{ 'deb' if ansible_facts.os_family == 'Debian' else 'rpm' }}"
  block:
    - name: Copy the package
      ansible.builtin.copy:
        src: "{{ lookup('fileglob', dossier_bundle ~ '/packages/*.' ~ _dossier_kind) }}"
        dest: /var/cache/dossier.{{ _dossier_kind }}
        mode: "0644"
      register: _dossier_package
      changed_when: true

    - name: Install the .deb
      ansible.builtin.apt:
        deb: /var/cache/dossier.deb
        allow_downgrade: "{{ dossier_allow_downgrade }}"
      when: _dossier_kind == 'deb' and not ansible_check_mode

    - name: Install the .rpm
      ansible.builtin.dnf:
        name: /var/cache/dossier.rpm
        allow_downgrade: "{{ dossier_allow_downgrade }}"
        disablerepo: "*"
        disable_gpg_check: true
      when: _dossier_kind == 'rpm' and not ansible_check_mode

    # dnf passes over an older package without a word.
    - name: Require that version
      ansible.builtin.command: /usr/bin/dossier version --json
      register: _dossier_new
      changed_when: false
      failed_when: (_dossier_new.stdout | from_json).version != _dossier_version
      when: not ansible_check_mode

  rescue:
    - name: Say how to go back a version
      ansible.builtin.fail:
        msg: Version {{ _dossier_version }} was not installed; the cause is above. To go back to an earlier one, add -e dossier_allow_downgrade=true.

- name: Make the folders
  ansible.builtin.file:
    path: "{{ item.path }}"
    state: directory
    owner: "{{ item.owner }}"
    group: "{{ item.group }}"
    mode: "{{ item.mode }}"
  loop:
    - {path: "{{ dossier_dir }}", owner: dossier, group: dossier, mode: "0700"}
    - {path: /etc/dossier/tls, owner: root, group: dossier, mode: "0750"}
    - {path: /etc/systemd/system/dossier.service.d, owner: root, group: root, mode: "0755"}
  loop_control:
    label: "{{ item.path }}"

- name: Let the service write its folder
  ansible.builtin.copy:
    dest: /etc/systemd/system/dossier.service.d/ansible.conf
    content: |
      [Unit]
      RequiresMountsFor={{ dossier_dir }}

      [Service]
      ReadWritePaths={{ dossier_dir }}
      EnvironmentFile=-/run/dossier-join/environment
    mode: "0644"

- name: Copy certificates and secret files
  ansible.builtin.copy:
    src: "{{ item.value }}"
    dest: /etc/dossier/{{ item.key }}
    group: dossier
    mode: "0640"
  diff: false
  loop: "{{ dossier_files | combine(_dossier_tls) | dict2items | selectattr('value') }}"
  loop_control:
    label: "{{ item.key }}"

- name: Let the node log in to the playbooks' own Hadoop
  ansible.builtin.include_role:
    name: dossier.appliance.hadoop
    tasks_from: client
  when: _dossier_realm != ''

- name: Write the backup's passphrase
  ansible.builtin.copy:
    content: "{{ dossier_backup_passphrase }}\n"
    dest: /etc/dossier/backup.passphrase
    group: dossier
    mode: "0640"
  no_log: true
  diff: false
  when: dossier_backup_passphrase != ''

- name: Write the settings
  ansible.builtin.template:
    src: dossier.yaml.j2
    dest: /etc/dossier/dossier.yaml
    group: dossier
    mode: "0640"
    validate: /usr/bin/dossier serve --check --config %s
  # Spark's address may hold a token.
  diff: "{{ ansible_diff_mode and 'spark' not in dossier_settings }}"
  register: _dossier_config
