package health

import (
	"os"
	"path/filepath"
	"testing"
)

func TestADiskCountsAsEncryptedOnlyIfAllOfItIs(t *testing.T) {
	for name, c := range map[string]struct {
		// ids has each device's folder, and its ID if the device mapper made it.
		ids  map[string]string
		want bool
	}{
		"no device":         {nil, false},
		"a partition":       {map[string]string{".": ""}, false},
		"LUKS":              {map[string]string{".": "CRYPT-LUKS2-1f-data", "slaves/sda": ""}, true},
		"only checksums":    {map[string]string{".": "CRYPT-INTEGRITY-data", "slaves/sda": ""}, false},
		"LVM on LUKS":       {map[string]string{".": "LVM-a", "slaves/dm-0": "CRYPT-LUKS1-1f-a", "slaves/dm-1": "CRYPT-PLAIN-b"}, true},
		"LVM partly on one": {map[string]string{".": "LVM-a", "slaves/dm-0": "CRYPT-LUKS2-1f-a", "slaves/sdb": ""}, false},
	} {
		device := t.TempDir()
		for folder, id := range c.ids {
			if err := os.MkdirAll(filepath.Join(device, folder, "dm"), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(device, folder, "dm/uuid"), []byte(id), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := isOnDMCrypt(device); got != c.want {
			t.Errorf("%s counts as encrypted: %t", name, got)
		}
	}
}
