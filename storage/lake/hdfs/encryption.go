package hdfs

import (
	"context"
	"path"

	"github.com/colinmarc/hdfs/v2"

	"dossier/storage/kerberos"
)

// Encryption is what a client can see of how HDFS guards the lake.
type Encryption struct {
	// Kerberos says that HDFS requires a login. Calls and Blocks say that the traffic with the NameNode and with DataNodes is encrypted.
	Kerberos, Calls, Blocks bool
	// ZoneKey names the key of the lake's encryption zone, and KMS is where that is kept. Outside a zone the key is empty.
	ZoneKey, KMS string
}

// Encryption looks at a file just written.
func (l *Lake) Encryption(ctx context.Context, name string) (e Encryption, err error) {
	err = l.clients.with(ctx, func(client *hdfs.Client) error {
		defaults, err := client.ServerDefaults()
		if err != nil {
			return err
		}
		info, err := client.Stat(path.Join(l.root, name))
		if err != nil {
			return err
		}
		e.ZoneKey, e.KMS = info.Sys().(*hdfs.FileStatus).GetFileEncryptionInfo().GetKeyName(), defaults.KeyProviderURI
		// The library refuses a DataNode that offers less than this option.
		e.Blocks = defaults.EncryptDataTransfer || l.clients.options.DataTransferProtection == hdfs.DataTransferProtectionPrivacy
		return nil
	})
	if login := l.clients.login; login != nil {
		e.Kerberos, e.Calls = true, kerberos.Protection(login.agreed.Load()) == kerberos.Privacy
	}
	return e, err
}

// InZone reports whether a folder of the same HDFS, given by its full path, is in an encryption zone.
func (l *Lake) InZone(ctx context.Context, folder string) (encrypted bool, err error) {
	const hasCrypt = 2 // of HdfsFileStatusProto's flags
	err = l.clients.with(ctx, func(client *hdfs.Client) error {
		info, err := client.Stat(folder)
		encrypted = err == nil && info.Sys().(*hdfs.FileStatus).GetFlags()&hasCrypt != 0
		return err
	})
	return encrypted, err
}
