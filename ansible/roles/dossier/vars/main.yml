_dossier_version: "{{ lookup('file', dossier_bundle ~ '/VERSION') }}"
_dossier_data: "{{ dossier_dir }}/node"
# The service's own user needs no token, so none passes through Ansible.
_dossier_run: runuser -u dossier -- env -C / HOME=/var/lib/dossier XDG_CACHE_HOME= dossier
_dossier_tries: "{{ dossier_patience | int // 2 }}"
_dossier_members: "{{ groups.dossier | map('extract', hostvars) | rejectattr('_dossier_state', 'eq', 'new') | map(attribute='inventory_hostname') }}"

_dossier_masters: "{{ groups.hadoop_masters | default([]) }}"
_dossier_realm: "{{ hadoop_realm | default('') if _dossier_masters else '' }}"
_dossier_lake: "{{ 'hdfs://%s:8020,%s:8020/dossier' % (_dossier_masters[0], _dossier_masters[1]) if _dossier_masters else dossier_lake }}"
_dossier_store: "{{ 'hbase://' ~ _dossier_masters | join(':2181,') ~ ':2181/dossier' if _dossier_masters else dossier_store }}"
# A site's certificate has names, not addresses.
_dossier_host: "{{ inventory_hostname if dossier_tls_cert else _dossier_address }}"
_dossier_tls: {tls/cert.pem: "{{ dossier_tls_cert }}", tls/key.pem: "{{ dossier_tls_key }}", tls/ca.pem: "{{ dossier_tls_ca }}"}
_dossier_own_settings:
  data: "{{ _dossier_data }}"
  http: "{{ _dossier_host if dossier_tls_cert and not _dossier_lake else '0.0.0.0' }}:{{ dossier_api_port }}"
  sftp: "{{ '0.0.0.0:' ~ dossier_sftp_port if dossier_sftp_port | int else '' }}"
  pg: "{{ '0.0.0.0:' ~ dossier_pg_port if dossier_pg_port | int else '' }}"
  lake: "{{ _dossier_lake }}"
  store: "{{ _dossier_store }}"
  hadoop-conf: "{{ '/etc/dossier/hadoop' if _dossier_realm else '' }}"
  hbase-conf: "{{ '/etc/dossier/hadoop' if _dossier_realm else '' }}"
  keytab: "{{ '/etc/dossier/hadoop/dossier.keytab' if _dossier_realm else '' }}"
  krb5-conf: "{{ '/etc/dossier/hadoop/krb5.conf' if _dossier_realm else '' }}"
  cluster: "{{ _dossier_host ~ ':' ~ dossier_cluster_port if _dossier_lake else '' }}"
  rack: "{{ dossier_rack }}"
  tls-names: "{{ ([inventory_hostname] + dossier_tls_names) | join(',') }}"
  tls-cert: "{{ '/etc/dossier/tls/cert.pem' if dossier_tls_cert else '' }}"
  tls-key: "{{ '/etc/dossier/tls/key.pem' if dossier_tls_key else '' }}"
  tls-ca: "{{ '/etc/dossier/tls/ca.pem' if dossier_tls_ca else '' }}"
  backup-passphrase-file: "{{ '/etc/dossier/backup.passphrase' if dossier_backup_passphrase else '' }}"
