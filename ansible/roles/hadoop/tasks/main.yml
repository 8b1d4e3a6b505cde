- name: Refuse changes that would lose data
  ansible.builtin.import_tasks: guard.yml

- name: Install the software
  ansible.builtin.import_tasks: install.yml

- name: Close the ports to all but the cluster
  ansible.builtin.import_tasks: firewall.yml

- name: Write the settings
  ansible.builtin.import_tasks: configure.yml

- name: Give the host its keys
  ansible.builtin.import_tasks: secure.yml
  when: hadoop_realm != ''

- name: Format what is new, and start
  ansible.builtin.import_tasks: start.yml
  when: not ansible_check_mode
