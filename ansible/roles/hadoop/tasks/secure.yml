- name: Make certificates on the control machine
  delegate_to: localhost
  become: false
  throttle: 1
  block:
    - name: Make their folder
      ansible.builtin.file:
        path: "{{ _hadoop_certificates }}"
        state: directory
        mode: "0700"

    - name: Make the host's certificate
      ansible.builtin.command:
        argv: [sh, "{{ role_path }}/files/certify.sh", "{{ inventory_hostname }}", "{{ _hadoop_store_password }}"]
        chdir: "{{ _hadoop_certificates }}"
        creates: "{{ _hadoop_certificates }}/{{ inventory_hostname }}.p12"
      when: not ansible_check_mode

- name: Write the settings of Kerberos and TLS
  ansible.builtin.template:
    src: "{{ item.src }}.j2"
    dest: /etc/dossier-hadoop/{{ item.dest }}
    mode: "0644"
  loop:
    - {src: krb5.conf, dest: krb5.conf}
    - {src: jaas.conf, dest: jaas.conf}
    - {src: site.xml, site: "{{ _hadoop_tls_server }}", dest: ssl-server.xml}
    - {src: site.xml, site: "{{ _hadoop_tls_client }}", dest: ssl-client.xml}
  loop_control:
    label: "{{ item.dest }}"

- name: Copy the keytab, if it can log in
  block:
    - name: Try it, and copy it
      ansible.builtin.copy:
        src: "{{ _dossier_secrets }}/keytabs/{{ inventory_hostname }}.keytab"
        dest: "{{ _hadoop_keytab }}"
        owner: dossier-hadoop
        mode: "0400"
        validate: >-
          sh -ec 'for name; do /usr/local/bin/dossier-hadoop login "$name" "$0"; done'
          %s {{ _hadoop_own_principal | quote }} {{ _hadoop_web_principal | quote }}
      diff: false

  rescue:
    - name: Say what the keytab needs
      ansible.builtin.fail:
        msg: >-
          {{ _dossier_secrets }}/keytabs/{{ inventory_hostname }}.keytab cannot log in; the cause is above.
          It needs the current keys of {{ _hadoop_own_principal }} and {{ _hadoop_web_principal }}.
          The host must reach one of hadoop_kdcs, and have the same time.

- name: Put the certificates in place
  when: (_hadoop_certificates ~ '/' ~ inventory_hostname ~ '.p12') is file
  block:
    - name: Copy the host's certificate and the CA's
      ansible.builtin.copy:
        src: "{{ _hadoop_certificates }}/{{ item.src }}"
        dest: "{{ item.dest }}"
        owner: dossier-hadoop
        mode: "{{ item.mode }}"
      diff: false
      loop:
        - {src: "{{ inventory_hostname }}.p12", dest: "{{ _hadoop_keystore }}", mode: "0400"}
        - {src: ca.pem, dest: /etc/dossier-hadoop/ca.pem, mode: "0644"}
      loop_control:
        label: "{{ item.dest }}"

    - name: Have Java trust the CA
      ansible.builtin.shell: |
        test {{ _hadoop_truststore }} -nt /etc/dossier-hadoop/ca.pem && exit
        umask 022
        rm -f {{ _hadoop_truststore }}
        "$(dirname "$(realpath {{ _hadoop_java | quote }})")/keytool" -importcert -noprompt -alias ca -file /etc/dossier-hadoop/ca.pem \
          -keystore {{ _hadoop_truststore }} -storetype pkcs12 -storepass {{ _hadoop_store_password }} && echo made
      register: _hadoop_trusted
      changed_when: _hadoop_trusted.stdout == 'made'
