# A member's data folder has the keys, so it is the best place to start from.
- name: Choose the first node
  ansible.builtin.set_fact:
    _dossier_restores: "{{ inventory_hostname == _dossier_members[0] }}"
    _dossier_restore: >-
      {{ _dossier_run }} restore --config /etc/dossier/dossier.yaml {{ '/var/lib/dossier/restoring.backup' if dossier_backup_file else '' }}
      {{ '--new-keys' if dossier_new_keys | bool else '' }}

- name: Install Dossier there
  ansible.builtin.import_tasks: install.yml
  when: _dossier_restores

- name: Restore
  when: _dossier_restores and not ansible_check_mode
  block:
    - name: Copy the backup
      ansible.builtin.copy:
        src: "{{ dossier_backup_file }}"
        dest: /var/lib/dossier/restoring.backup
        owner: dossier
        mode: "0600"
      diff: false
      when: dossier_backup_file != ''

    - name: Check that it would work
      ansible.builtin.command: "{{ _dossier_restore }}"
      register: _dossier_checked
      changed_when: false

    - name: Show what it would restore
      ansible.builtin.debug:
        msg: "{{ _dossier_checked.stdout_lines[:-1] + ([] if dossier_confirm | bool else ['To restore, add -e dossier_confirm=true.']) }}"

    - name: Stop the node
      ansible.builtin.systemd_service:
        name: dossier
        state: stopped
      when: dossier_confirm | bool

    - name: Write its data folder
      ansible.builtin.command: "{{ _dossier_restore }} --yes"
      changed_when: true
      when: dossier_confirm | bool

  always:
    - name: Remove the copy
      ansible.builtin.file:
        path: /var/lib/dossier/restoring.backup
        state: absent

- name: Wipe the others
  ansible.builtin.import_tasks: wipe.yml
  when: not _dossier_restores and dossier_confirm | bool
  vars:
    _dossier_restored: true

- name: Note that the first node must start
  ansible.builtin.set_fact:
    _dossier_state: stopped
  when: _dossier_restores
