- name: Compare what is served with a fresh build
  ansible.builtin.command: "{{ _dossier_run }} verify"
  register: _dossier_verified
  until: "'still applying' not in _dossier_verified.stderr"
  retries: "{{ _dossier_tries }}"
  delay: 2
  changed_when: false

- name: Save the keys as they are now
  ansible.builtin.import_tasks: backup.yml
