//go:build services

package services

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"dossier/catalog"
	"dossier/node"
	"dossier/tests/harness"
)

const events = `
tables: {event: {mode: append, columns: {id: bigint, note: text}}}
documents: {event: {table: event, key: [id]}}
senders: {acme: {tables: [event], %s: [%q]}}`

// desk is a folder in which a sender runs its programs.
type desk struct {
	*testing.T
	folder string
}

func (d desk) write(name, content string) {
	harness.Check(d, os.WriteFile(filepath.Join(d.folder, name), []byte(content), 0o600))
}

func (d desk) try(input string, words ...string) (string, error) {
	command := exec.CommandContext(harness.Context(d), words[0], words[1:]...)
	var complaints strings.Builder
	command.Dir, command.Stdin, command.Stderr, command.Env = d.folder, strings.NewReader(input), &complaints, append(os.Environ(), "GNUPGHOME="+d.folder)
	output, err := command.Output()
	if err != nil {
		err = fmt.Errorf("%v: %w: %s", words, err, &complaints)
	}
	return string(output), err
}

func (d desk) run(input string, words ...string) string {
	d.Helper()
	output, err := d.try(input, words...)
	harness.Check(d, err)
	return output
}

// cutAfter is a line to the address that breaks once that many bytes have gone up it.
func cutAfter(t *testing.T, address string, bytes int64) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		if far, err := net.Dial("tcp", address); err == nil {
			defer far.Close()
			// A full close would reset the line, and lose what the server has yet to read.
			go func() { _, _ = io.CopyN(far, near, bytes); _ = far.(*net.TCPConn).CloseWrite() }()
			_, _ = io.Copy(near, far)
		}
	}()
	return listener.Addr().String()
}

func TestOpenSSHAndParamikoDeliverToOneNodeAndToACluster(t *testing.T) {
	withSFTP := func(c *node.Config) { c.SFTP = "127.0.0.1:0" }
	t.Run("one node", func(t *testing.T) { sendWithEveryClient(t, harness.Start(t, withSFTP)) })
	t.Run("a cluster on HDFS and HBase", func(t *testing.T) {
		storage, clustered := onHadoop(t), func(c *node.Config) { c.Cluster = "127.0.0.1:0" }
		nodes := []*harness.Node{harness.Start(t, withSFTP, storage, clustered)}
		token, err := nodes[0].CreateJoinToken(harness.Context(t), time.Hour)
		harness.Check(t, err)
		d := desk{t, t.TempDir()}
		d.write("token", token.Secret)
		for range 2 {
			nodes = append(nodes, harness.Start(t, withSFTP, storage, clustered, func(c *node.Config) {
				c.Join, c.JoinTokenFile = []string{nodes[0].Running.Address}, d.folder+"/token"
			}))
		}
		sendWithEveryClient(t, nodes...)
	})
}

func sendWithEveryClient(t *testing.T, nodes ...*harness.Node) {
	d, key, n := desk{t, t.TempDir()}, harness.NewSSHKey(), nodes[0]
	n.UseModel(fmt.Sprintf(events, "ssh_keys", key.Public))
	private, _ := ssh.MarshalPrivateKey(key.Private, "")
	d.write("key", string(pem.EncodeToMemory(private)))
	d.write("known", "cluster "+n.HostKey()+"\n")
	d.write(
		"config",
		"IdentityFile key\nIdentitiesOnly yes\nIdentityAgent none\nUser acme\nHostKeyAlias cluster\nUserKnownHostsFile known\nStrictHostKeyChecking "+
			"yes\nBatchMode yes\n",
	)
	const rows = 30_000
	for file := range 4 {
		var content strings.Builder
		content.WriteString("id,note\n")
		for i := range rows {
			fmt.Fprintf(&content, "%d,%s\n", file*rows+i, strings.Repeat("x", 90))
		}
		d.write(fmt.Sprintf("event-%d.csv", file), content.String())
	}
	at := func(i int) string { return nodes[i%len(nodes)].Running.SFTP }
	port := func(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }
	sftp := func(address string) []string {
		return []string{"sftp", "-F", "config", "-b", "-", "-P", port(address), "127.0.0.1"}
	}

	d.run("cd inbox\nput -p event-0.csv\nls -l event-0.csv\n", sftp(at(0))...)
	d.run("", "scp", "-F", "config", "-p", "-P", port(at(1)), "event-1.csv", "127.0.0.1:inbox/")
	d.run("", os.Getenv("PYTHON"), mustAbs(t, "put_with_paramiko.py"), port(at(2)), "key", "event-2.csv", "event-2.csv", n.HostKey())
	_, err := d.try("", "scp", "-O", "-F", "config", "-P", port(at(0)), "event-3.csv", "127.0.0.1:")
	contains(t, fmt.Sprint(err), "only speaks SFTP")

	if _, err := d.try("put event-3.csv\n", sftp(cutAfter(t, at(1), 1<<20))...); err == nil {
		t.Fatal("the line did not break")
	}
	harness.Eventually(t, "the part that came is kept", func() bool {
		_, err := os.Stat(nodes[1%len(nodes)].Config.Data + "/sftp/acme/event-3.csv")
		return err == nil
	})
	if all, err := n.Deliveries(harness.Context(t), "", 0, 10); err != nil || len(all) != 3 {
		t.Fatalf("there are %d deliveries: %v", len(all), err)
	}
	// The rest fits through a line that the whole file would break.
	d.run("reput event-3.csv\n", sftp(cutAfter(t, at(1), 2500<<10))...)
	for id := range uint64(4) {
		if delivery := n.Settled(id + 1); delivery.Status != catalog.Served || delivery.Rows.New != rows {
			t.Errorf("got %+v", delivery)
		}
	}
	d.run("get outbox/*.json\nrm outbox/event-0.csv.1.json\n", sftp(at(2))...)
	contains(t, d.run("", "cat", "event-3.csv.4.json"), `"status": "served"`, `"new": 30000`)
}

func mustAbs(t *testing.T, name string) string {
	path, err := filepath.Abs(name)
	harness.Check(t, err)
	return path
}

func TestFilesFromRealGPG(t *testing.T) {
	folder, err := os.MkdirTemp("", "gpg") // its sockets need a short path
	harness.Check(t, err)
	d := desk{t, folder}
	defer os.RemoveAll(folder)
	defer d.run("", "gpgconf", "--kill", "all")
	gpg := func(input, arguments string) string {
		return d.run(input, append([]string{"gpg", "--batch", "--pinentry-mode", "loopback", "--passphrase", "a phrase"}, strings.Fields(arguments)...)...)
	}
	for name, kind := range map[string]string{"receiver": "default", "acme": "future-default", "stranger": "future-default"} {
		gpg("", "--s2k-count 65536 --quick-generate-key "+name+"@example.test "+kind)
	}
	d.write("private", gpg("", "--armor --export-secret-keys receiver@"))
	d.write("phrase", "a phrase\n")
	locked := harness.New(t, func(c *node.Config) { c.PGPKeys = folder + "/private" })
	_, err = locked.Launch()
	contains(t, fmt.Sprint(err), "--pgp-passphrase-file")
	n := harness.Start(t, func(c *node.Config) { c.PGPKeys, c.PGPPassphraseFile = folder+"/private", folder+"/phrase" })
	n.UseModel(fmt.Sprintf(events, "pgp_keys", gpg("", "--armor --export acme@")))

	send := func(query, name, content string, status int, texts ...string) {
		t.Helper()
		harness.Expect(t, n.Request("PUT", "/v1/tables/event/files/"+name+"?wait=true&"+query, content), status, texts...)
	}
	row := func(id int) string { return fmt.Sprintf("id,note\n%d,plain text\n", id) }
	const sealed = "--sign -u acme@ --encrypt -r receiver@"
	send("", "0.csv.gpg", gpg(row(0), "--encrypt -r receiver@"), 200, `"new":1`)
	send("sender=acme", "1.csv.pgp", gpg(row(1), sealed), 200, `"new":1`)
	send("sender=acme", "1.csv.pgp", gpg(row(1), sealed), 200, "duplicate")
	send("sender=acme", "2.zip.asc", gpg(harness.Zip("a.csv", row(2), "b.csv.gz", harness.Gzip(row(3))), "--armor "+sealed), 200, `"new":2`)
	send("sender=acme", "3.csv.gpg", gpg(gpg(row(4), "--sign -u acme@"), "--encrypt -r receiver@"), 200, `"new":1`)

	whole := gpg(row(9), "-z 0 "+sealed)
	flipped := []byte(whole)
	flipped[len(flipped)-200] ^= 1
	for want, content := range map[string]string{
		"the file is not signed":    gpg(row(9), "--encrypt -r receiver@"),
		"is not signed":             row(9),
		"not among the sender's":    gpg(row(9), "--sign -u stranger@ --encrypt -r receiver@"),
		"the signature is bad":      strings.Replace(gpg(row(9), "-z 0 --sign -u acme@"), "plain", "other", 1),
		"not in the nodes' --pgp":   gpg(row(9), "--sign -u acme@ --encrypt -r stranger@"),
		"encrypted with a password": gpg(row(9), "--symmetric"),
		"clear-signed":              gpg(row(9), "--clearsign -u acme@"),
		"cut short":                 whole[:len(whole)-10],
		"damaged":                   string(flipped),
	} {
		send("sender=acme", "9.csv.pgp", content, 422, want)
	}
	if lines, _ := n.Exported("event"); strings.Count(lines, "plain text") != 5 || strings.Contains(lines, `"id":9`) {
		t.Errorf("got %s", lines)
	}
}
