- name: Ask for the members
  ansible.builtin.import_tasks: ask.yml

# One that still works is refused, with the advice to drain it.
- name: Remove the members that the inventory does not have
  ansible.builtin.command: "{{ _dossier_run }} cluster remove {{ item }}"
  when: not ansible_check_mode
  vars:
    _dossier_addresses: "{{ groups.dossier | map('extract', hostvars, '_dossier_cluster') }}"
    _dossier_staying: "{{ _dossier_now.nodes | selectattr('address', 'in', _dossier_addresses) | map(attribute='id') }}"
  loop: "{{ _dossier_now.nodes | map(attribute='id') | difference(_dossier_staying) }}"
  changed_when: true
