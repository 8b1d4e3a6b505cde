# What a realm adds. All daemons of a host run as one user, and so share one principal.
_hadoop_principal: dossier-hadoop/_HOST@{{ hadoop_realm }}
_hadoop_own_principal: dossier-hadoop/{{ inventory_hostname }}@{{ hadoop_realm }}
_hadoop_web_principal: HTTP/{{ inventory_hostname }}@{{ hadoop_realm }}
_hadoop_keytab: /etc/dossier-hadoop/hadoop.keytab
_hadoop_certificates: "{{ _dossier_secrets }}/hadoop"

# Java insists on a password. It is no secret: the file's mode guards the key.
_hadoop_store_password: unguarded
_hadoop_keystore: /etc/dossier-hadoop/host.p12
_hadoop_truststore: /etc/dossier-hadoop/trusted.p12
_hadoop_tls:
  keystore.location: "{{ _hadoop_keystore }}"
  keystore.password: "{{ _hadoop_store_password }}"
  keystore.keypassword: "{{ _hadoop_store_password }}"
  keystore.type: pkcs12
  truststore.location: "{{ _hadoop_truststore }}"
  truststore.password: "{{ _hadoop_store_password }}"
  truststore.type: pkcs12
_hadoop_tls_server: "{{ dict(_hadoop_tls | map('regex_replace', '^', 'ssl.server.') | zip(_hadoop_tls.values())) }}"
_hadoop_tls_client: "{{ dict(_hadoop_tls | map('regex_replace', '^', 'ssl.client.') | zip(_hadoop_tls.values())) }}"

# What clients must know too. Dossier's nodes get only these.
_hadoop_login:
  core:
    hadoop.security.authentication: kerberos
    hadoop.rpc.protection: privacy
  hdfs:
    dfs.namenode.kerberos.principal: "{{ _hadoop_principal }}"
    dfs.data.transfer.protection: privacy
    # Without this, blocks would be encrypted with RC4 or 3DES.
    dfs.encrypt.data.transfer.cipher.suites: AES/CTR/NoPadding
    dfs.encrypt.data.transfer.cipher.key.bitlength: 256
    dfs.datanode.synconclose: true
  hbase:
    hbase.security.authentication: kerberos
    hbase.rpc.protection: privacy
    hbase.master.kerberos.principal: "{{ _hadoop_principal }}"
    hbase.regionserver.kerberos.principal: "{{ _hadoop_principal }}"

_hadoop_secured:
  core:
    # Otherwise anyone in the realm could act as a DataNode, or write the edit log. HDFS's clients meet its files' permissions.
    hadoop.security.authorization: true
    security.service.authorization.default.acl: dossier-hadoop
    security.client.protocol.acl: "*"
    security.client.datanode.protocol.acl: "*"
    # The jars have no native code, and each daemon would log that it has looked for it.
    hadoop.security.crypto.codec.classes.aes.ctr.nopadding: org.apache.hadoop.crypto.JceAesCtrCryptoCodec
    ha.zookeeper.acl: sasl:dossier-hadoop:cdrwa
    # Only new records get that ACL, so those from a time without a realm are left behind.
    ha.zookeeper.parent-znode: /hadoop-ha-secured
    # By default the web servers would believe whatever user a request names.
    hadoop.http.filter.initializers: org.apache.hadoop.security.AuthenticationFilterInitializer
    hadoop.http.authentication.type: kerberos
    hadoop.http.authentication.kerberos.principal: "{{ _hadoop_web_principal }}"
    hadoop.http.authentication.kerberos.keytab: "{{ _hadoop_keytab }}"
    # It has counters and no data, and `dossier-hadoop whole` reads it.
    hadoop.http.authentication.kerberos.endpoint.whitelist: /jmx
  hdfs:
    dfs.block.access.token.enable: true
    dfs.cluster.administrators: dossier-hadoop
    dfs.http.policy: HTTPS_ONLY
    dfs.namenode.https-address.dossier.nn1: "{{ _hadoop_namenodes[0] }}:9870"
    dfs.namenode.https-address.dossier.nn2: "{{ _hadoop_namenodes[1] }}:9870"
    dfs.namenode.keytab.file: "{{ _hadoop_keytab }}"
    dfs.web.authentication.kerberos.principal: "{{ _hadoop_web_principal }}"
    dfs.web.authentication.kerberos.keytab: "{{ _hadoop_keytab }}"
    dfs.datanode.https.address: 0.0.0.0:9864
    dfs.datanode.kerberos.principal: "{{ _hadoop_principal }}"
    dfs.datanode.keytab.file: "{{ _hadoop_keytab }}"
    # A JournalNode takes the name in its principal from its address.
    dfs.journalnode.rpc-address: "{{ inventory_hostname }}:8485"
    dfs.journalnode.https-address: "{{ inventory_hostname }}:8480"
    dfs.journalnode.kerberos.principal: "{{ _hadoop_principal }}"
    dfs.journalnode.kerberos.internal.spnego.principal: "{{ _hadoop_web_principal }}"
    dfs.journalnode.keytab.file: "{{ _hadoop_keytab }}"
  hbase:
    # Nobody else in the realm may even connect.
    security.service.authorization.default.acl: dossier-hadoop,dossier
    security.client.protocol.acl: dossier-hadoop,dossier
    hbase.master.keytab.file: "{{ _hadoop_keytab }}"
    hbase.regionserver.keytab.file: "{{ _hadoop_keytab }}"
    hbase.ssl.enabled: true
    hbase.ui.ssl.keystore.location: "{{ _hadoop_keystore }}"
    hbase.ui.ssl.keystore.password: "{{ _hadoop_store_password }}"
    hbase.ui.ssl.keystore.keypassword: "{{ _hadoop_store_password }}"
    hbase.ui.ssl.keystore.type: pkcs12
    hbase.http.filter.initializers: org.apache.hadoop.hbase.http.lib.AuthenticationFilterInitializer
