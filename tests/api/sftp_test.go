package api

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dossier/node"
	"dossier/tests/harness"
)

type office struct {
	*harness.Node
	t    *testing.T
	keys map[string]harness.SSHKey
}

func (o office) model() string {
	return book + fmt.Sprintf(`senders:
  acme: {ssh_keys: [%q], tables: [policy, event]}
  birch: {ssh_keys: [%q], tables: [claim, event], marker: "*.done", manifest: "*.sha256"}
`, o.keys["acme"].Public, o.keys["birch"].Public)
}

func startOffice(t *testing.T) office {
	n := start(t, func(c *node.Config) { c.SFTP, c.Limits.FileBytes = "127.0.0.1:0", 1<<20 })
	o := office{n, t, map[string]harness.SSHKey{"acme": harness.NewSSHKey(), "birch": harness.NewSSHKey()}}
	n.UseModel(o.model())
	return o
}

func (o office) login(sender string) *harness.Session {
	session, err := o.DialSFTP(o.t, sender, o.keys[sender], o.HostKey())
	harness.Check(o.t, err)
	return session
}

func (o office) deliveries(want uint64) {
	o.t.Helper()
	if got := o.Running.Coordinator.State().Cluster.Delivery; got != want {
		o.t.Fatalf("there are %d deliveries, want %d", got, want)
	}
}

func has(t *testing.T, got any, wanted ...string) {
	t.Helper()
	expect(t, harness.Response{Body: fmt.Sprint(got)}, 0, wanted...)
}

func listed(t *testing.T, s *harness.Session, folder string) (names string) {
	entries, err := s.ReadDir(folder)
	harness.Check(t, err)
	for _, entry := range entries {
		names += fmt.Sprintf("%s:%d ", entry.Name(), entry.Size())
	}
	return names
}

func TestAFileCountsOnCloseOrRenameAndGetsAReceipt(t *testing.T) {
	o := startOffice(t)
	s := o.login("acme")
	harness.Check(t, s.Put("event-1.csv", "policy,what\n1,closed\n"))
	o.deliveries(2)
	harness.Check(t, errors.Join(s.Chmod("event-1.csv", 0o644), s.Put("/inbox/event-2.csv.filepart", "policy,what\n1,renamed\n")))
	o.deliveries(2)
	has(t, listed(t, s, "/inbox"), "event-1.csv:21", "event-2.csv.filepart:22")
	harness.Check(t, errors.Join(s.Rename("/inbox/event-2.csv.filepart", "/inbox/event-2.csv"), s.Put("event/export.txt", "policy,what\n1,by-folder\n")))
	has(t, s.Receipt(t, "event-2.csv.3.json"), `"status": "served"`, `"new": 1`)
	s.Receipt(t, "export.txt.4.json")
	o.Settled(2)
	expect(t, get(o.Node, "P-1"), 200, `[{"what":"closed"},{"what":"renamed"},{"what":"by-folder"}]`)

	harness.Check(t, s.Put("policy.csv", "id,number,born\n2,P-2,Ada's birthday\n"))
	has(t, s.Receipt(t, "policy.csv.5.json"), "rejected", "line 2, column born", "!Ada")
	has(t, s.Put("claim.csv", "id\n1\n"), "may not feed")
	has(t, s.Receipt(t, "claim.csv.6.json"), "rejected", "may not feed")
	harness.Check(t, s.Remove("/outbox/claim.csv.6.json"))
	has(t, listed(t, s, "outbox"), "policy.csv.5.json", "!claim")
}

func TestACutOffOrHoledFileNeverCountsAndCanBeResumed(t *testing.T) {
	o := startOffice(t)
	const whole = "policy,what\n1,first\n1,second\n"
	for _, name := range []string{"event.csv", "event-2.csv.part"} {
		s := o.login("acme")
		file, err := s.Create(name)
		harness.Check(t, err)
		_, err = file.WriteAt([]byte(whole[25:]), 25)
		_, otherErr := file.WriteAt([]byte(whole[:20]), 0) // a valid file by itself
		harness.Check(t, errors.Join(err, otherErr, s.Line.Close()))
		s = o.login("acme")
		harness.Eventually(t, "what has no holes is kept", func() bool { return strings.Contains(listed(t, s, "/"), name+":20") })
	}
	o.Restart()
	s := o.login("acme")
	has(t, s.Rename("event-2.csv.part", "event-2.csv"), "was cut off")
	write := func(name string, flags int, offset int64, text string) error {
		file, err := s.OpenFile(name, os.O_WRONLY|os.O_CREATE|flags)
		harness.Check(t, err)
		_, _ = file.WriteAt([]byte(text), offset)
		return file.Close()
	}
	has(t, write("event.csv", 0, 0, ""), "not whole")
	has(t, write("event-3.csv", os.O_APPEND, 20, whole[20:]), "not whole")
	has(t, write("event-3.csv", 0, 1<<40, "x"), "--max-file-size")
	has(t, s.Put("event-3.csv", whole+strings.Repeat("\n", 1<<20)), "--max-file-size")
	o.deliveries(1)

	harness.Check(t, write("event.csv", os.O_APPEND, 20, whole[20:]))
	// Without truncating, a shorter file is written over what was left.
	harness.Check(t, errors.Join(write("event-2.csv.part", 0, 0, "policy,what\n1,x\n"), s.PosixRename("event-2.csv.part", "event-2.csv")))
	o.Settled(2)
	o.Settled(3)
	expect(t, get(o.Node, "P-1"), 200, `[{"what":"first"},{"what":"second"},{"what":"x"}]`)
}

func TestAnUploadThatIsCancelledBetweenTwoLinesIsHeld(t *testing.T) {
	o := startOffice(t)
	s := o.login("acme")
	twoBlocks := func(what string) string { return "policy,what\n1,x\n" + strings.Repeat("1,"+what+"\n", (64<<10-16)/8) }
	harness.Check(t, s.Put("event-1.csv", twoBlocks("first")))
	has(t, s.Receipt(t, "event-1.csv.2.json"), `"status": "held"`, "may have been cancelled")
	harness.Check(t, s.Put("event-2.csv", twoBlocks("other")+"1,end\n"))
	has(t, s.Receipt(t, "event-2.csv.3.json"), `"status": "served"`)
	harness.Check(t, errors.Join(s.Put("event-3.csv.part", twoBlocks("third")), s.Rename("event-3.csv.part", "event-3.csv")))
	has(t, s.Receipt(t, "event-3.csv.4.json"), `"status": "served"`)
}

func TestANewConnectionTakesOverFromOneThatHasGoneSilent(t *testing.T) {
	o := startOffice(t)
	const whole = "policy,what\n1,first\n1,second\n"
	s, silent := o.login("acme"), o.login("acme")
	for name, offset := range map[string]int{"event-resent.csv": 0, "event-resumed.csv": 20} {
		name = "event/" + name
		stale, err := silent.Create(name)
		harness.Check(t, err)
		_, err = stale.Write([]byte(whole[:20]))
		harness.Check(t, err)
		has(t, listed(t, s, "event"), name[6:]+":20")

		file, err := s.OpenFile(name, os.O_WRONLY)
		harness.Check(t, err)
		_, err = file.WriteAt([]byte(whole[offset:]), int64(offset))
		harness.Check(t, errors.Join(err, file.Close()))
		has(t, stale.Close(), "nothing was delivered")
		has(t, listed(t, s, "event"), fmt.Sprintf("%s:%d", name[6:], len(whole)))
	}
	o.deliveries(3)
}

func TestPatchingAClosedFileDoesNotCutItShort(t *testing.T) {
	o := startOffice(t)
	s := o.login("acme")
	harness.Check(t, s.Put("event.csv.part", "policy,what\n1,first\n1,second\n"))
	file, err := s.OpenFile("event.csv.part", os.O_WRONLY)
	harness.Check(t, err)
	_, err = file.Write([]byte("POLICY,WHAT\n"))
	has(t, errors.Join(err, file.Close()), "only part of the file")
	has(t, s.Rename("event.csv.part", "event.csv"), "not exist")
}

func TestASenderSeesOnlyItsOwnFolder(t *testing.T) {
	o := startOffice(t)
	for user, key := range map[string]harness.SSHKey{"acme": o.keys["birch"], "nobody": o.keys["acme"]} {
		if _, err := o.DialSFTP(t, user, key, o.HostKey()); err == nil {
			t.Errorf("%s got in", user)
		}
	}
	acme, birch := o.login("acme"), o.login("birch")
	harness.Check(t, errors.Join(acme.Put("event.csv", "policy,what\n1,a\n"), acme.Put("../../up.tmp", "x")))
	acme.Receipt(t, "event.csv.2.json")
	if stray, _ := filepath.Glob(o.Config.Data + "/sftp/acme/up.tmp"); len(stray) != 1 {
		t.Error("the file is not in its sender's folder")
	}
	has(t, listed(t, birch, "/..")+listed(t, birch, "outbox"), "inbox", "!event", "!up.tmp", "!acme")
	_, othersReceipt := birch.Open("/outbox/event.csv.2.json")
	_, othersFile := birch.Stat("../acme/up.tmp")
	_, ownFile := acme.Open("up.tmp")
	_, token := acme.Open("../../admin.token")
	for i, err := range []error{
		othersReceipt, othersFile, ownFile, token, acme.Symlink("/etc", "link"), acme.Put("/outbox/event.csv", ""), acme.Rename("up.tmp", "/outbox/x"),
	} {
		if err == nil || strings.Contains(err.Error(), o.Config.Data) {
			t.Errorf("request %d gave %v", i, err)
		}
	}
	o.UseModel(strings.Replace(o.model(), o.keys["acme"].Public, harness.NewSSHKey().Public, 1))
	has(t, acme.Put("event-2.csv", "policy,what\n1,b\n"), "permission denied")
}

func TestAMarkerOrManifestClosesABatch(t *testing.T) {
	o := startOffice(t)
	s := o.login("birch")
	const claims = "id,policy,amount\n1,1,5\n"
	harness.Check(
		t,
		errors.Join(s.Put("claim.csv", claims), s.Put("event-1.csv", "policy,what\n1,a\n"), s.Put("event-9.csv", "withdrawn"), s.Remove("event-9.csv")),
	)
	o.deliveries(1)
	o.Restart()
	s = o.login("birch")
	has(t, listed(t, s, "/"), "claim.csv:23", "event-1.csv", "!event-9")
	has(t, s.Put("day.sha256", "claim.csv\nevent-2.csv\n"), "line 2", "has not arrived")
	has(t, s.Put("day.sha256", strings.Repeat("0", 64)+"  claim.csv\n"), "another SHA-256")
	has(t, s.Receipt(t, "day.sha256.3.json"), "rejected")
	expect(t, get(o.Node, "P-1"), 200, firstPolicy)

	harness.Check(
		t,
		errors.Join(s.Put("event-2.csv", "policy,what\n1,b\n"), s.Put("event-3.csv", "policy,what\n1,c\n"), s.Put("event-4.csv", "policy,what\n1,d\n")),
	)
	harness.Check(t, s.Put("day.sha256", fmt.Sprintf("%x *claim.csv\r\nevent-1.csv\r\n", sha256.Sum256([]byte(claims)))))
	harness.Check(
		t,
		errors.Join(
			s.Mkdir("tomorrow"),
			s.Put("tomorrow/event-5.csv", "policy,what\n1,e\n"),
			s.Put("event-4.csv.done", ""),
			s.Put("rest.done", "finished at 02:00"),
		),
	)
	for id, want := range map[uint64]int{4: 2, 5: 1, 6: 2} {
		if d := o.Settled(id); len(d.Files) != want || d.Rows.New != int64(want) {
			t.Errorf("got %+v", d)
		}
	}
	has(t, s.Put("rest.done", ""), "no files are waiting")
	has(t, s.Put("tomorrow/claim-7.csv.done", ""), "has not arrived")
	has(t, listed(t, s, "tomorrow"), "event-5.csv")
}
