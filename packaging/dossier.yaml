# Settings of the dossier service. `dossier serve --help` lists them all.
# Check a change with `dossier serve --config /etc/dossier/dossier.yaml --check`, then restart the service.

# The node's state, and the embedded lake and store.
data: /var/lib/dossier/node

# The API. Any address but loopback gets TLS, from the CA in data/ca.pem or from the site's files.
#http: 0.0.0.0:7450
#tls-names: dossier.example.com
#tls-cert: /etc/dossier/tls/cert.pem
#tls-key: /etc/dossier/tls/key.pem

# Files from senders.
#sftp: 0.0.0.0:2022
#pgp-keys: /etc/dossier/pgp.key

# SQL for psql and BI tools, and sign-in through the site's identity provider.
#pg: 0.0.0.0:7452
#oidc-issuer: https://login.example.com
#oidc-audience: dossier
#oidc-client-id: dossier-console
#oidc-secret-file: /etc/dossier/oidc.secret

# HDFS and HBase, in place of the embedded storage. Choose before the first start.
#lake: hdfs://namenode:8020/dossier
#store: hbase://zookeeper:2181/dossier
#hadoop-conf: /etc/hadoop/conf
#hbase-conf: /etc/hbase/conf
#keytab: /etc/dossier/dossier.keytab

# A cluster. All nodes but the first join with a token from `dossier cluster token`.
#cluster: node2:7451
#rack: b
#join: node1:7451
#join-token-file: /etc/dossier/join.token

# With a passphrase, the backup in the lake has the cluster's keys too.
#backup-passphrase-file: /etc/dossier/backup.passphrase

#memory: 8GiB
#retention: 90d
#scrub-every: 7d
#log-format: json
