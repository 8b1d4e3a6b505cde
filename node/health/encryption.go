package health

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"dossier/client"
	"dossier/storage/lake/hdfs"
)

// A disk or an array can encrypt where no host sees it. So encryption at rest that is not seen is reported, and is no warning.
const (
	encryptionCheck = "encryption"
	// hbaseFolder is where distributions and the playbooks put hbase.rootdir.
	hbaseFolder = "/hbase"
)

func (s Site) examineEncryption(ctx context.Context, lake *hdfs.Lake, probe string, f *findings) {
	e, err := lake.Encryption(ctx, probe)
	if err != nil {
		f.add(encryptionCheck, client.Warning, "%v", err)
		return
	}
	examineWire(e, f)
	if e.ZoneKey == "" {
		f.add(encryptionCheck, client.Fine, "the lake is in no encryption zone, so at rest it is as safe as the DataNodes' disks are")
	} else {
		f.add(encryptionCheck, client.Fine, "the lake is in an encryption zone, with the key %s", e.ZoneKey)
	}
	if e.ZoneKey != "" && strings.HasPrefix(e.KMS, "kms://http@") {
		f.add(encryptionCheck, client.Warning, "the KMS at %s sends each file's key unencrypted; give it TLS", e.KMS)
	}
	if !strings.Contains(s.StoreLocation, "://") {
		return
	}
	switch inZone, err := lake.InZone(ctx, hbaseFolder); {
	case err != nil:
		f.add(encryptionCheck, client.Fine, "HBase's files cannot be seen in %s; look for its hbase.rootdir in `hdfs crypto -listZones`", hbaseFolder)
	case inZone:
		f.add(encryptionCheck, client.Fine, "HBase's folder %s is in an encryption zone", hbaseFolder)
	default:
		f.add(encryptionCheck, client.Fine, "HBase's folder %s is in no encryption zone, so at rest it is as safe as the DataNodes' disks are", hbaseFolder)
	}
}

func examineWire(e hdfs.Encryption, f *findings) {
	if !e.Kerberos {
		f.add(encryptionCheck, client.Warning, "HDFS has no login, so whoever reaches it can read and change all data; secure it with Kerberos")
		return
	}
	if !e.Calls {
		f.add(encryptionCheck, client.Warning, "calls to the NameNode, with the tokens that open blocks, are not encrypted; set hadoop.rpc.protection=privacy")
	}
	// A zone's files are encrypted before they leave the node.
	contents := e.Blocks || e.ZoneKey != ""
	if !contents {
		f.add(encryptionCheck, client.Warning, "files go to DataNodes unencrypted; set dfs.data.transfer.protection=privacy")
	}
	if e.Calls && contents {
		f.add(encryptionCheck, client.Fine, "HDFS requires Kerberos, and calls and files are encrypted on the network")
	}
}

func (s Site) examineDiskEncryption(f *findings) {
	var folder unix.Stat_t
	err := unix.Stat(s.Spool, &folder)
	device := uint64(folder.Dev) //nolint:unconvert // it is narrower on some systems
	if err == nil && isOnDMCrypt(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(device), unix.Minor(device))) {
		f.add(encryptionCheck, client.Fine, "the data folder is on a disk that dm-crypt encrypts")
	} else {
		f.add(encryptionCheck, client.Fine, "no dm-crypt is seen below the data folder, which holds PII; use LUKS, unless the disk is encrypted in another way")
	}
}

// cryptsetup starts a device's ID with its kind. Those for VERITY and INTEGRITY only check what is read.
var encryptingDevice = regexp.MustCompile(`^CRYPT-(LUKS|PLAIN|TCRYPT|BITLK|LOOPAES)`)

// isOnDMCrypt reports whether a block device, given by its folder in sysfs, encrypts, or is made only of devices that do.
func isOnDMCrypt(device string) bool {
	if id, _ := os.ReadFile(device + "/dm/uuid"); encryptingDevice.Match(id) {
		return true
	}
	parts, _ := filepath.Glob(device + "/slaves/*")
	return len(parts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !isOnDMCrypt(part) })
}
