package api

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"dossier/catalog"
	"dossier/node"
	"dossier/tests/harness"
)

func TestAnArchiveIsOneDeliveryToItsMembersTables(t *testing.T) {
	n := start(t)
	packer, _ := zstd.NewWriter(nil)
	members := []string{
		"./out/claim.csv.gz",
		harness.Gzip("id,policy,amount\n1,1,5\n"),
		"event-1.csv",
		"policy,what\n1,a\n",
		"event-2.csv",
		"what,policy\nb,1\n",
		"__MACOSX/._x",
		"?",
	}
	nightly := string(packer.EncodeAll([]byte(harness.Tar(members...)), nil))
	d := n.Load("nightly.tar.zst", nightly)
	if len(d.Files) != 1 || len(d.Unwrapped) != 2 || d.Rows.New != 3 {
		t.Errorf("got %+v", d)
	}
	const want = `{"number":"P-1","holder":"Ada","claims":[{"amount":5.00,"witness":null}],"events":[{"what":"a"},{"what":"b"}]}`
	expect(t, get(n, "P-1"), 200, want)
	if got := n.Request("GET", "/v1/deliveries/2/files/1", ""); got.Body != nightly {
		t.Error("the original is not what was sent")
	}
	if again := n.Send("nightly.tar.zst", harness.Gzip(harness.Tar(members...))); again.Status != catalog.Duplicate {
		t.Errorf("the same files, packed anew, are %s", again.Status)
	}
	n.UseModel(strings.Replace(book, "what: text", "what: text, more: {type: text, optional: true}", 1))
	expect(t, get(n, "P-1"), 200, want)
	expect(t, put(n, "claim", "any.zip", harness.Zip("inner.zip", harness.Zip("data.txt", "id,policy,amount\n1,1,6\n"))), 200, `"changed":1`)
}

func TestABadArchiveIsRefusedWholeAndKept(t *testing.T) {
	n := start(t, func(c *node.Config) {
		c.Limits.ArchiveMembers, c.Limits.UnpackFreeBytes, c.Limits.UnpackRatio = 4, 1<<20, 100
	})
	const good = "policy,what\n1,a\n"
	tar, zip := harness.Tar("event.csv", good, "event-2.csv", good+"1,b\n"), harness.Zip("event.csv", good)
	for want, content := range map[string]string{
		"cut short or damaged (unexpected EOF":    tar[:1024],
		"cut short or damaged (zip: not a valid":  zip[:len(zip)-5],
		"cut short or damaged (gzip: invalid che": strings.TrimSuffix(harness.Gzip(tar), "\x00") + "\x01",
		"leads out of the archive":                harness.Zip("event.csv", good, "../event-2.csv", good),
		"readme.txt matches no table":             harness.Zip("event.csv", good, "readme.txt", "hello"),
		"a.zip/claim.csv, line 2, column amount":  harness.Zip("event.csv", good, "claim.csv", "id,policy,amount\n1,1,x\n"),
		"holds no files":                          harness.Zip(),
		"--max-archive-members":                   harness.Zip("a", "", "b", "", "c", "", "d", "", "e", ""),
		"--max-archive-depth":                     harness.Zip("a", harness.Zip("b", harness.Zip("c", zip))),
		"--max-unpack-ratio":                      harness.Zip("event.csv", good+strings.Repeat("\n", 2<<20)),
	} {
		d := n.Send("a.zip", content)
		if d.Status != catalog.Rejected || !strings.Contains(d.Error.Detail, want) {
			t.Errorf("want %s, got %s: %+v", want, d.Status, d.Error)
		}
		if got := n.Request("GET", fmt.Sprintf("/v1/deliveries/%d/files/1", d.ID), ""); got.Body != content {
			t.Errorf("%s: the original is not kept", want)
		}
	}
	expect(t, get(n, "P-1"), 200, firstPolicy)
}

func TestOnlyANodesOwnCommandsPreprocessAndUnderLimits(t *testing.T) {
	commands := t.TempDir()
	n := start(t, func(c *node.Config) {
		c.Preprocess.Folder, c.Preprocess.Timeout, c.Preprocess.MemoryBytes, c.Limits.UnpackedBytes = commands, 2*time.Second, 32<<20, 1<<20
	})
	install := func(script string) {
		harness.Check(t, os.WriteFile(filepath.Join(commands, "script"), []byte(script), 0o600))
	}
	n.UseModel(strings.Replace(book, "event: {mode: append,", "event: {mode: append, format: {preprocess: edi},", 1))
	expect(t, put(n, "event", "1.edi", "1*a"), 422, "does not allow")

	harness.Check(t, os.WriteFile(filepath.Join(commands, "edi"), []byte("#!/bin/sh\n. "+commands+"/script\n"), 0o700))
	install(`echo policy,what; tr '*' ,; echo "-$DOSSIER_FILE-${DOSSIER_TOKEN:-bare}"`)
	expect(t, n.Request("POST", "/v1/deliveries/2/retry?wait=true", ""), 200, "served")
	expect(t, get(n, "P-1"), 200, `"what":"a-1.edi-bare"`)

	for want, script := range map[string]string{
		"--preprocess-timeout": "sleep 100 & sleep 100",
		"--max-unpacked-size":  "yes",
		"--preprocess-memory":  "head -c 100000000 /dev/zero | tail",
		"it said: bad row Ada": "echo policy,what; echo bad row Ada >&2; exit 3",
	} {
		install(script)
		expect(t, put(n, "event", "2.edi", "1*b"), 422, want)
	}
	expect(t, n.As("loader").Request("GET", "/v1/deliveries", ""), 200, "exit status 3", "!Ada")
}
