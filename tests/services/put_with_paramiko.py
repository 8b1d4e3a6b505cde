"""Sends a file as paramiko's users do: PORT KEY_FILE LOCAL REMOTE HOST_KEY."""

import base64
import sys

import paramiko

port, key_file, local, remote, host_key = sys.argv[1:]
with paramiko.Transport(("127.0.0.1", int(port))) as line:
    line.connect(
        hostkey=paramiko.Ed25519Key(data=base64.b64decode(host_key.split()[1])),
        username="acme",
        pkey=paramiko.Ed25519Key.from_private_key_file(key_file),
    )
    sftp = paramiko.SFTPClient.from_transport(line)
    sftp.put(local, remote + ".part")  # it checks the size afterwards
    sftp.rename(remote + ".part", remote)
    sftp.utime(remote, (0, 0))
    print(sftp.stat(remote).st_size)
