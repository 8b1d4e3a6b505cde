//go:build services && site

package site

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/lake/laketest"
	"dossier/tests/harness"
)

func TestEncryptionZones(t *testing.T) {
	site := openSecuredHDFS(t, map[string]any{"hadoop.rpc.protection": "privacy", "dfs.encrypt.data.transfer.cipher.suites": "AES/CTR/NoPadding"})
	harness.Check(t, site.StartKMS())
	for name, bits := range map[string]int{"zone": 128, "long": 256, "withheld": 128} {
		harness.Check(t, site.MakeZone(name, bits))
	}
	// It spans three blocks.
	content := bytes.Repeat([]byte(markedHolder+"\n"), 400_000)
	files := openHDFSLake(t, site.Lake("zone/files"), site.login)
	harness.Check(t, putInLake(t, files, "ours", content))

	t.Run("a zone meets the contract", func(t *testing.T) { laketest.Run(t, site.Lake("zone/contract"), site.login) })

	t.Run("a node serves from it, and the disk has no policy", func(t *testing.T) {
		servePolicy(t, site.Lake("zone/node"), site.login)
		stored := 0
		harness.Check(t, filepath.WalkDir(site.Path("datanode-0"), func(path string, _ fs.DirEntry, _ error) error {
			block, _ := os.ReadFile(path) // a folder, or a block that has just been removed
			stored += len(block)
			if bytes.Contains(block, []byte(markedHolder)) {
				t.Errorf("%s is in the clear", path)
			}
			return nil
		}))
		if stored < len(content) {
			t.Errorf("only %d bytes were searched", stored)
		}
	})

	t.Run("Hadoop's own client agrees on the bytes", func(t *testing.T) {
		local := t.TempDir() + "/fetched"
		harness.Check(t, site.Shell("-get", "/zone/files/ours", local))
		harness.Check(t, site.Shell("-put", local, "/zone/files/theirs"))
		fetched, _ := os.ReadFile(local)
		read, err := readFromLake(t, files, "theirs")
		harness.Check(t, err)
		if !bytes.Equal(fetched, content) || !bytes.Equal(read, content) {
			t.Error("the bytes differ")
		}
	})

	t.Run("doctor reports the zone, and a key that is withheld", func(t *testing.T) {
		harness.Has(t, doctorOnLake(t, site.Lake("zone/doctor"), site.login), "!failure", "in an encryption zone, with the key zone", "give it TLS")
		harness.Has(t, doctorOnLake(t, site.Lake("withheld/doctor"), site.login), "lake failure", "kms-acls.xml")
		for folder, want := range map[string]bool{"/zone": true, "/zone/files": true, "/apps": false} {
			if got, err := files.(*hdfs.Lake).InZone(harness.Context(t), folder); got != want || err != nil {
				t.Errorf("%s is in a zone: %t, %v", folder, got, err)
			}
		}
	})

	t.Run("doctor and serve refuse a key of 256 bits in the same words", func(t *testing.T) {
		n := harness.New(t, onLake(site.Lake("long/node"), site.login), harness.Quiet)
		stopped, refusal := n.Launch()
		if refusal == nil {
			select {
			case <-stopped:
			case <-harness.Context(t).Done():
			}
			refusal = n.Stop()
		}
		if refusal == nil || !strings.Contains(refusal.Error(), "-size 128") {
			t.Fatalf("serve ended with %v", refusal)
		}
		harness.Has(t, doctorOnLake(t, site.Lake("long/node"), site.login), "lake failure "+refusal.Error())
		left := func(e lake.Entry) { t.Errorf("%s was written", e.Name) }
		harness.Check(t, openHDFSLake(t, site.Lake("long"), site.login).List(harness.Context(t), "", left))
		// The remedy works with the same data folder.
		n.Config.Lake = site.Lake("zone/second-try")
		n.Restart()
	})

	t.Run("a KMS that hangs is an outage, and not damage", func(t *testing.T) {
		harness.Check(t, site.KMS.Freeze())
		_, readErr := readFromLake(t, files, "ours")
		for _, err := range []error{readErr, putInLake(t, files, "during", content)} {
			if err == nil || !strings.Contains(err.Error(), "check that the KMS runs") || errors.Is(err, lake.ErrCorrupt) || errors.Is(err, fs.ErrNotExist) {
				t.Errorf("got %v", err)
			}
		}
		harness.Has(t, doctorOnLake(t, site.Lake("zone/doctor"), site.login), "lake failure", "check that the KMS runs")
		harness.Check(t, site.KMS.Thaw())
		harness.Check(t, putInLake(t, files, "after", content))
		if read, err := readFromLake(t, files, "ours"); err != nil || !bytes.Equal(read, content) {
			t.Errorf("after the outage: %v", err)
		}
	})
}
