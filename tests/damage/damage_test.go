package damage

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/node"
	"dossier/query/sql/duck"
	"dossier/storage/lake"
	"dossier/tests/harness"
)

var seed = flag.Uint64("seed", 1, "chooses the files and the bits")

func TestMain(m *testing.M) {
	duck.ServeIfChild()
	os.Exit(m.Run())
}

func TestDamageInTheLake(t *testing.T) {
	t.Parallel()
	HarmLake(t, *seed)
}

// filesLike lists the files below a folder whose paths there match.
func filesLike(t *testing.T, folder, pattern string) (paths []string) {
	harness.Check(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && regexp.MustCompile(pattern).MatchString(name) {
			paths = append(paths, filepath.Join(folder, name))
		}
		return err
	}))
	if paths == nil {
		t.Fatalf("no file is like %s", pattern)
	}
	return paths
}

func harmFile(t *testing.T, dice *rand.Rand, harm Harm, path string) {
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	harness.Check(t, os.Remove(path))
	// Logs are made longer than their content, and nothing reads the rest.
	used := len(bytes.TrimRight(content, "\x00"))
	if harmed := harm.Do(dice, content[:used]); len(harmed) == used && harmed != nil {
		harness.Check(t, os.WriteFile(path, content, 0o600))
	} else if harmed != nil {
		harness.Check(t, os.WriteFile(path, harmed, 0o600))
	}
}

func TestDamageInTheDataFolder(t *testing.T) {
	t.Parallel()
	b := Fill(t, harness.Start(t, Small), *seed)
	b.Restart() // the store's log becomes a table
	b.Load("policy_2.csv", "id,holder\n"+fmt.Sprint(policies, ",late\n"))
	b.Lasting = append(b.Lasting, fmt.Sprint("/v1/documents/policy/", policies))
	b.Learn()
	harness.Check(t, b.Stop())
	whole := b.Config.Data
	for _, pattern := range []string{
		`^store/.*\.sst$`, `^store/.*\.log$`, `^store/MANIFEST`, `^store/OPTIONS`, `^store/last-`, `^store/marker\.manifest`,
		`^raft/log\.db$`, `^raft/applied$`, `^node\.json$`, `^lake/backup/`,
	} {
		for _, harm := range Harms {
			b.Config.Data = t.TempDir()
			harness.Check(t, os.CopyFS(b.Config.Data, os.DirFS(whole)))
			paths := filesLike(t, b.Config.Data, pattern)
			path := paths[len(paths)-1]
			if !strings.Contains(pattern, "MANIFEST") && !strings.Contains(pattern, "log$") {
				path = paths[b.IntN(len(paths))]
			}
			t.Logf("%s is %s", path, harm.Name)
			harmFile(t, b.Rand, harm, path)
			if _, err := b.Launch(); err != nil {
				b.restoreAfter(err)
			}
			harness.Eventually(t, "the node is ready", func() bool { b.IsNeverWrong(); return b.Ready() })
			b.IsNeverWrong()
			b.IsMended()
			harness.Check(t, b.Stop())
		}
	}
}

// restoreAfter follows the remedy of a node that refuses to start. Only its own state may be the cause.
func (b *Book) restoreAfter(refusal error) {
	harness.Has(b.T, refusal.Error(), "dossier restore", "!the store")
	if strings.Contains(refusal.Error(), "node.json") {
		b.LoseState()
	}
	_, err := b.Restore(node.RestoreOptions{NewKeys: true})
	harness.Check(b.T, err)
	_, err = b.Launch()
	harness.Check(b.T, err)
	b.UseModel(Model)
}

func TestADamagedTableOfTheStoreCostsOnlyTheOldVersionsNearTheDamage(t *testing.T) {
	t.Parallel()
	b := Fill(t, harness.Start(t, Small), *seed)
	b.Restart()
	harness.Check(t, b.Stop())
	path := filesLike(t, b.Config.Data, `^store/.*\.sst$`)[0]
	content, err := os.ReadFile(path)
	harness.Check(t, err)
	content[len(content)/2] ^= 1
	harness.Check(t, os.WriteFile(path, content, 0o600))
	b.Restart()
	harness.Eventually(t, "the lookups alone have led to a repair", func() bool {
		b.IsNeverWrong()
		return b.Running.Coordinator.State().Cluster.Repairs > 0
	})
	b.AwaitIdle()
	b.Answers(b.Lasting)
	if lost := b.IsNeverWrong(); lost > policies/4 {
		t.Errorf("%d of %d documents have lost their old versions", lost, policies)
	}
}

// rotting damages the first file that is put under a prefix once it is armed.
type rotting struct {
	lake.Lake
	prefix *atomic.Pointer[string]
}

func (r rotting) Put(ctx context.Context, name, local string) error {
	if prefix := r.prefix.Load(); prefix != nil && strings.HasPrefix(name, *prefix) && r.prefix.CompareAndSwap(prefix, nil) {
		if err := os.Truncate(local, 5); err != nil {
			return err
		}
	}
	return r.Lake.Put(ctx, name, local)
}

func TestWorkUnderWayStartsOverAfterDamage(t *testing.T) {
	t.Parallel()
	var prefix atomic.Pointer[string]
	n := harness.Start(t, Small, func(c *node.Config) { c.Wrap = func(b *node.Backends) { b.Lake = rotting{b.Lake, &prefix} } })
	b := Fill(t, n, *seed)
	for i, folder := range []string{"history/pay/", "current/pay/key/", "current/pay/by-", "work/", "current/paid/"} {
		prefix.Store(&folder)
		b.Load(fmt.Sprintf("pay_9%d.csv", i), fmt.Sprintf("id,policy,amount,ref\n%d,0,1,late-%d\n", 1000+i, i))
		harness.Expect(t, b.Request("GET", "/v1/documents/policy/0", ""), 200, fmt.Sprint("late-", i))
		if job := b.Scrubbed(); job.Error != "" || prefix.Load() != nil {
			t.Fatalf("%s: %+v", folder, job)
		}
		b.Verified("policy")
	}
	prefix.Store(new("raw/"))
	if d := b.Send("pay_99.csv", "id,policy,amount,ref\n1,0,1,x\n"); d.Status != catalog.Rejected || !strings.Contains(d.Error.Detail, "send it again") {
		t.Errorf("a delivery whose original was damaged is %s: %+v", d.Status, d.Error)
	}
}

func TestWhatCannotBeDerivedFailsJobsUntilItIsGivenUp(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, harness.Quiet)
	n.UseModel(Model)
	n.Load("policy_1.csv", "id,holder\n1,Ada\n")
	lost := n.Load("policy_2.csv", "id,holder\n2,Ben\n").ID
	s := n.AwaitIdle()
	stored := s.Table(s.Model().Table("policy").ID)
	for _, file := range []catalog.File{s.Delivery(lost).Parts[0].Raw, stored.History[1], stored.Indexes["key"][1][0]} {
		harness.Check(t, os.Remove(filepath.Join(n.Config.Data, "lake", file.Name)))
	}
	for _, kind := range []catalog.JobKind{catalog.RebuildJob, catalog.VerifyJob} {
		job, err := n.RunJob(harness.Context(t), kind, "policy")
		harness.Check(t, err)
		harness.Has(t, job.Error, "policy_2.csv of delivery 2", "--give-up")
	}
	change := n.TryModel(strings.Replace(Model, "holder: text", "holder: {type: text, null_if: [none]}", 1))
	harness.Has(t, fmt.Sprint(change.Error), "is missing", "--give-up")
	if job, err := n.Scrub(harness.Context(t), false); err != nil || job.Status != client.JobFailed {
		t.Fatalf("%+v, %v", job, err)
	}
	harness.Has(t, n.Request("GET", "/metrics", "").Body, `dossier_damaged_files{state="needs_person"} 3`)
	if job, err := n.Scrub(harness.Context(t), true); err != nil || job.Status != client.JobDone {
		t.Fatalf("%+v, %v", job, err)
	}
	if lines, _ := n.Exported("policy"); !strings.Contains(lines, "Ada") || strings.Contains(lines, "Ben") {
		t.Errorf("after giving up: %s", lines)
	}
}

// lakeOf gives the path of a file of the lake.
func lakeOf(n *harness.Node, file catalog.File) string {
	return filepath.Join(n.Config.Data, "lake", file.Name)
}

func scrubbed(t *testing.T, n *harness.Node, giveUp bool, want client.JobStatus) {
	t.Helper()
	if job, err := n.Scrub(harness.Context(t), giveUp); err != nil || job.Status != want {
		t.Fatalf("%+v, %v", job, err)
	}
}

func loseHistory(t *testing.T, n *harness.Node, table string) {
	s := n.AwaitIdle()
	harness.Check(t, os.Remove(lakeOf(n, s.Table(s.Model().Table(table).ID).History[0])))
}

func TestGivingUpSparesWhatWasPutBackAndTheRestMayBeSentAgain(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, harness.Quiet)
	const fees = "tables: {fee: {mode: append, columns: {amount: bigint}}}"
	n.UseModel(fees)
	var paths []string
	for _, amount := range []string{"1", "20", "300"} {
		id := n.Load("fee_"+amount+".csv", "amount\n"+amount).ID
		paths = append(paths, lakeOf(n, n.AwaitIdle().Delivery(id).Parts[0].Raw))
	}
	harness.Check(t, errors.Join(os.Remove(paths[0]), os.Remove(paths[1])))
	scrubbed(t, n, false, client.JobFailed)
	harness.Check(t, os.WriteFile(paths[0], []byte("amount\n1"), 0o600))
	scrubbed(t, n, true, client.JobDone)
	harness.Has(t, fmt.Sprint(n.TryModel(strings.Replace(fees, "bigint", "{type: bigint, null_if: [none]}", 1)).Error), "deliveries [2]", "--confirm")
	n.AwaitRows("select sum(amount)::int from fee", "321")

	loseHistory(t, n, "fee")
	scrubbed(t, n, false, client.JobDone)
	n.AwaitRows("select sum(amount)::int from fee", "301")
	health, err := n.Health(harness.Context(t))
	harness.Check(t, err)
	harness.Has(t, fmt.Sprint(health.Attention), "has lost the rows of delivery 2")

	// It counts once, even if the original turns up as well.
	n.Load("fee_20.csv", "amount\n20")
	harness.Check(t, os.WriteFile(paths[1], []byte("amount\n20"), 0o600))
	scrubbed(t, n, false, client.JobDone)
	n.UseModel(strings.Replace(fees, "bigint", "{type: bigint, null_if: [none]}", 1))
	n.AwaitRows("select sum(amount)::int from fee", "321")
	if d := n.Send("fee_20.csv", "amount\n20"); d.Status != catalog.Duplicate {
		t.Errorf("a third copy is %s", d.Status)
	}
}

func TestOnlyTheFileThatWasGivenUpMayBeSentAgain(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, harness.Quiet)
	n.UseModel("tables: {fee: {mode: append, columns: {amount: bigint}}}")
	files := []string{"fee_1.csv", "amount\n1\n", "fee_2.csv", "amount\n20\n"}
	id := n.Load(files...).ID
	harness.Check(t, os.Remove(lakeOf(n, n.AwaitIdle().Delivery(id).Parts[0].Raw)))
	scrubbed(t, n, false, client.JobFailed)
	scrubbed(t, n, true, client.JobDone)
	n.ConfirmModel("tables: {fee: {mode: append, columns: {amount: {type: bigint, null_if: [none]}}}}")
	both := n.Send(files...)
	if both.Status != catalog.Held {
		t.Fatalf("both files again are %s", both.Status)
	}
	_, err := n.Discard(harness.Context(t), both.ID)
	harness.Check(t, err)
	n.Load(files[:2]...)
	n.AwaitRows("select sum(amount)::int from fee", "21")
}

func TestAReplaceTableFallsBackToTheFileBeforeOneThatIsGivenUp(t *testing.T) {
	t.Parallel()
	n := harness.Start(t, harness.Quiet)
	n.UseModel("tables: {rate: {mode: replace, key: [code], columns: {code: bigint}}}\ndocuments: {rate: {table: rate, key: [code]}}")
	n.Load("rate_1.csv", "code\n1\n")
	lost := n.Load("rate_2.csv", "code\n2\n", "rate_3.csv", "code\n3\n").ID
	harness.Check(t, os.Remove(lakeOf(n, n.AwaitIdle().Delivery(lost).Parts[0].Raw)))
	scrubbed(t, n, false, client.JobFailed)
	scrubbed(t, n, true, client.JobDone)
	for range 2 {
		loseHistory(t, n, "rate")
		scrubbed(t, n, false, client.JobDone)
		if lines, _ := n.Exported("rate"); lines != `{"code":1}`+"\n" {
			t.Fatalf("the export is %q", lines)
		}
	}
}

func TestTheSlowScrubRepairsWhatNobodyReads(t *testing.T) {
	t.Parallel()
	b := Fill(t, harness.Start(t, Small), *seed)
	s := b.AwaitIdle()
	harness.Check(t, b.Stop())
	harness.Check(t, os.Remove(filepath.Join(b.Config.Data, "lake", s.Table(s.Model().Table("policy").ID).History[0].Name)))
	b.Config.Clock = func() time.Time { return time.Now().Add(time.Hour) }
	b.Config.ScrubEvery = time.Hour
	b.Restart()
	b.Await("a scrub has made a repair", func(s *state.State) bool { return s.Cluster.Repairs == 1 && !s.Cluster.ScrubbedAt.IsZero() })
	b.AwaitRows("select count(*) from history.policy", fmt.Sprint(policies))
}
