package api

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"dossier/catalog"
	"dossier/client"
	"dossier/model"
	"dossier/node"
	"dossier/storage/lake"
	"dossier/tests/harness"
)

func refusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func inLake(n *harness.Node, pattern string) []string {
	names, _ := filepath.Glob(filepath.Join(n.Config.Data, "lake", pattern))
	return names
}

func TestAnOldBackupIsRestoredWithAllThatCameSince(t *testing.T) {
	n := start(t, func(c *node.Config) {
		c.SFTP, c.SweepEvery, c.BackupEvery, c.Sizes.LedgerFiles = "127.0.0.1:0", 20*time.Millisecond, 50*time.Millisecond, 4
	})
	file, hostKey, runs := n.SaveBackup(), n.HostKey(), inLake(n, "current/*/*/*")
	reader, revoked := n.As(model.Reader).Token, n.As(model.Admin).Token
	expect(t, n.Request("DELETE", "/v1/admin/tokens/"+strings.Split(revoked, "_")[1], ""), 200)
	for i := range 20 {
		n.Load("policy.csv", fmt.Sprintf("id,number,holder,ver\n1,P-1,Ada %d,6\n", i), "event.csv", fmt.Sprintf("policy,what\n1,e%d\n", i))
	}
	harness.Eventually(t, "a file that the backup lists is swept", func() bool {
		return slices.ContainsFunc(runs, func(run string) bool { _, err := os.Stat(run); return err != nil })
	})
	before := get(n, "P-1").Body
	n.LoseState()
	harness.Check(t, os.RemoveAll(filepath.Join(n.Config.Data, "store")))

	found, err := n.Restore(node.RestoreOptions{File: file})
	if err != nil || found.FileDelivery != 1 || found.LastDelivery != 21 {
		t.Fatalf("got %+v, %v", found, err)
	}
	n.Restart()
	expect(t, get(n.WithToken(reader), "P-1"), 503, "dossier apply")
	n.UseModel(book)
	n.AwaitIdle()
	n.Verified("policy")
	expect(t, get(n, "P-1"), 200, before)
	expect(t, get(n.WithToken(reader), "P-1"), 200, "e19")
	expect(t, get(n.WithToken(revoked), "P-1"), 401)
	expect(t, n.Request("GET", "/v1/deliveries/7/files/2", ""), 200, "1,e5")
	expect(t, put(n, "event", "event.csv", "policy,what\n1,e19\n"), 200, "duplicate")
	if n.HostKey() != hostKey {
		t.Error("the host key has changed")
	}

	// Deriving a table again reads every file that it ever received.
	harness.Eventually(t, "the sweeper has run", func() bool { return len(inLake(n, "backup/epoch-0*")) == 0 })
	n.UseModel(strings.Replace(book, "columns: {policy: bigint, what: text}", "key: [what], columns: {policy: bigint, what: text}", 1))
	expect(t, get(n, "P-1"), 200, `"e0"`, `"e19"`)
}

func TestTheLakeHasTheKeysOnlyUnderAPassphrase(t *testing.T) {
	passphrase, wrong := filepath.Join(t.TempDir(), "right"), filepath.Join(t.TempDir(), "wrong")
	harness.Check(
		t,
		errors.Join(os.WriteFile(passphrase, []byte("correct horse battery\n"), 0o600), os.WriteFile(wrong, []byte("incorrect horse battery"), 0o600)),
	)
	n := start(t, func(c *node.Config) { c.SFTP, c.BackupPassphraseFile = "127.0.0.1:0", passphrase })
	hostKey := n.HostKey()
	n.LoseState()
	for _, name := range inLake(n, "backup/*") {
		if text := unpacked(t, name); bytes.Contains(text, []byte("ca_key")) {
			t.Fatalf("%s shows the keys", name)
		}
	}
	for file, complaint := range map[string]string{"": "keys are missing", wrong: "do not open"} {
		n.Config.BackupPassphraseFile = file
		_, err := n.Restore(node.RestoreOptions{})
		refusal(t, err, complaint)
	}
	n.Config.BackupPassphraseFile = passphrase
	for _, newKeys := range []bool{false, true} {
		_, err := n.Restore(node.RestoreOptions{NewKeys: newKeys})
		harness.Check(t, err)
		n.Restart()
		if changed := n.HostKey() != hostKey; changed != newKeys {
			t.Errorf("with new keys %t, the host key changed: %t", newKeys, changed)
		}
		expect(t, get(n, "P-1"), 200, firstPolicy)
		n.LoseState()
	}
}

func unpacked(t *testing.T, name string) []byte {
	packed, err := os.ReadFile(name)
	harness.Check(t, err)
	text, err := zstd.DecodeTo(nil, packed)
	harness.Check(t, err)
	return text
}

func TestARestoreRefusesWhatWouldLoseData(t *testing.T) {
	n, other := start(t), harness.Start(t)
	for i := range 3 {
		n.Load("event.csv", fmt.Sprintf("policy,what\n1,e%d\n", i))
	}
	file := n.SaveBackup()
	restore := func(file string) error { _, err := n.Restore(node.RestoreOptions{File: file}); return err }
	refusal(t, restore(file), "another node is using")
	n.LoseState()
	refusal(t, restore(other.SaveBackup()), "is from cluster")

	whole := inLake(n, "backup/*from-0*")[0]
	newer := zstd.EncodeTo(nil, []byte(`{"format":2}`))
	for _, damage := range []struct {
		name      string
		content   []byte
		complaint string
	}{
		{file, []byte("id,number\n"), "not from `dossier backup`"},
		{file, newer, "is in format 2"},
		{whole, newer, "is in format 2"},
		{whole, []byte("torn"), "cannot be followed"},
		{inLake(n, "raw/*/*")[0], nil, "the lake lacks 1 of"},
	} {
		aside := filepath.Join(t.TempDir(), "aside")
		harness.Check(t, os.Rename(damage.name, aside))
		if damage.content != nil {
			harness.Check(t, os.WriteFile(damage.name, damage.content, 0o600))
		}
		refusal(t, restore(file), damage.complaint)
		harness.Check(t, os.Rename(aside, damage.name))
	}

	// A write that the nodes died in was never acknowledged.
	harness.Check(t, os.WriteFile(filepath.Join(filepath.Dir(whole), "epoch-0.from-9000.to-9001.delivery-9.fence-9.aaaaaaaa.json.zst"), nil, 0o600))
	if found, err := n.Restore(node.RestoreOptions{File: file}); err != nil || !strings.Contains(found.Torn, "to-9001") {
		t.Fatalf("got %+v, %v", found, err)
	}
	n.Restart()
	expect(t, get(n, "P-1"), 200, "e2")
}

func TestAnOldCopyOfTheStateOrOfTheLakeIsRefusedAndRestored(t *testing.T) {
	for part, want := range map[string][]string{"raft": {"the data folder is older", "later"}, "lake": {"the lake is older", "!later"}} {
		t.Run(part, func(t *testing.T) {
			n := start(t, func(c *node.Config) { c.SweepEvery = 20 * time.Millisecond })
			harness.Check(t, n.Stop())
			folder, saved := filepath.Join(n.Config.Data, part), filepath.Join(t.TempDir(), part)
			harness.Check(t, os.CopyFS(saved, os.DirFS(folder)))
			n.Restart()
			n.Load("event.csv", "policy,what\n1,later\n")
			harness.Check(t, errors.Join(n.Stop(), os.RemoveAll(folder), os.Rename(saved, folder)))

			// A supervisor starts it again and again.
			for range 6 {
				stopped, err := n.Launch()
				harness.Check(t, err)
				_, _ = n.Deliver(t.Context(), []client.Upload{client.Bytes("event.csv", []byte("policy,what\n1,refused\n"))}, client.DeliverOptions{})
				<-stopped
				refusal(t, n.Stop(), want[0])
			}
			_, err := n.Restore(node.RestoreOptions{})
			harness.Check(t, err)
			n.Restart()
			n.AwaitIdle()
			n.Verified("policy")
			expect(t, get(n, "P-1"), 200, want[1], "!refused")
		})
	}
}

func TestANodeRefusesFormatsNewerThanItKnows(t *testing.T) {
	n := start(t)
	harness.Check(t, n.Stop())
	identity := filepath.Join(n.Config.Data, "node.json")
	text, _ := os.ReadFile(identity)
	harness.Check(t, os.WriteFile(identity, bytes.Replace(text, []byte(`"format":1`), []byte(`"format":2`), 1), 0o600))
	_, err := n.Launch()
	refusal(t, err, "is in format 2")
	harness.Check(t, os.WriteFile(identity, text, 0o600))

	marker := inLake(n, "cluster/*")[0]
	newer := strings.Replace(marker, "format-1", "format-2", 1)
	harness.Check(t, os.Rename(marker, newer))
	stopped, err := n.Launch()
	harness.Check(t, err)
	<-stopped
	refusal(t, n.Stop(), "the lake is in format 2")
}

type lakeWithoutJournal struct {
	lake.Lake
	fails *atomic.Bool
}

func (l lakeWithoutJournal) Put(ctx context.Context, name, local string) error {
	if l.fails.Load() && strings.HasPrefix(name, catalog.BackupZone) {
		return errors.New("no room")
	}
	return l.Lake.Put(ctx, name, local)
}

func TestADeliveryOrARevocationIsNotAcknowledgedUntilTheJournalHasIt(t *testing.T) {
	var fails atomic.Bool
	n := start(t, harness.Quiet, func(c *node.Config) {
		c.Wrap = func(b *node.Backends) { b.Lake = lakeWithoutJournal{b.Lake, &fails} }
	})
	n.UseModel("tables: {note: {key: [id], columns: {id: bigint}}}")
	n.Load("note.csv", "id\n1\n")
	token, err := n.CreateToken(t.Context(), client.NewToken{Name: "leaked", Role: "reader"})
	harness.Check(t, err)
	fails.Store(true)
	harness.Expect(t, put(n, "note", "second.csv", "id\n2\n"), 503, "send it again")
	harness.Expect(t, n.Request("DELETE", "/v1/admin/tokens/leaked", ""), 503, "revoke the token again")
	harness.Expect(t, n.WithToken(token.Secret).Request("GET", "/v1/dictionary", ""), 401)
}

func TestALakeAndAStoreAreMovedWithOldVersions(t *testing.T) {
	t.Parallel()
	harness.MovesWhole(t, t.TempDir(), t.TempDir())
}
