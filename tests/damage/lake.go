package damage

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/client"
	"dossier/coordinator/state"
	"dossier/node"
	"dossier/storage/backend"
	"dossier/storage/lake"
	"dossier/storage/lake/hdfs"
	"dossier/storage/table"
	"dossier/tests/harness"
)

type lakeKind struct {
	name    string
	derived bool
	// files lists those of the kind that the state needs.
	files func(s *state.State, listed []string) []string
}

func named(pattern string) func(*state.State, []string) []string {
	return func(_ *state.State, listed []string) []string {
		return slices.DeleteFunc(listed, func(name string) bool { return !regexp.MustCompile(pattern).MatchString(name) })
	}
}

func ofDelivery(id uint64, file func(*catalog.Delivery) catalog.File) func(*state.State, []string) []string {
	return func(s *state.State, _ []string) []string { return []string{file(s.Delivery(id)).Name} }
}

// Those that name a delivery come first, while the state still has it.
var lakeKinds = []lakeKind{
	{"an original", false, ofDelivery(21, func(d *catalog.Delivery) catalog.File { return d.Parts[0].Raw })},
	{"rows in quarantine", false, ofDelivery(21, func(d *catalog.Delivery) catalog.File { return d.Parts[0].Quarantine })},
	{"a parcel", false, ofDelivery(20, func(d *catalog.Delivery) catalog.File { return d.Parts[0].Raw })},
	{"an archived original", false, func(s *state.State, listed []string) []string {
		recent := state.FilesOf(slices.Collect(s.Ledger.All()))
		return slices.DeleteFunc(named(`^raw/[^.]*$`)(s, listed), func(name string) bool { return recent[name].Name != "" })
	}},
	{"the audit log", false, named(`^raw/.*parquet$|^history/_audit/`)},
	{"the ledger's deliveries", false, named(`^ledger/deliveries/`)},
	{"the ledger's small files", false, named(`^ledger/originals/`)},
	{"a bundle of history", true, named(`^history/pay/_bundles/`)},
	{"a run in key order", true, named(`^current/pay/key/`)},
	{"a run in another order", true, named(`^current/pay/by-`)},
	{"a view's run", true, named(`^current/paid/`)},
	{"history", true, named(`^history/pay/[^_]`)},
	{"the ledger's bundle", true, named(`^ledger/_bundles/`)},
	{"the ledger's sightings", true, named(`^ledger/sightings/`)},
}

// HarmLake does each harm to each kind of file in the lake. The node is started again each time, so no cache hides it.
func HarmLake(t *testing.T, seed uint64, configure ...func(*node.Config)) {
	b := Fill(t, harness.Start(t, append(configure, Small)...), seed)
	files, err := backend.OpenLake(cmp.Or(b.Config.Lake, filepath.Join(b.Config.Data, "lake")), hdfs.Cache{Folder: t.TempDir()}, b.Config.Hadoop)
	harness.Check(t, err)
	defer files.Close()
	for _, kind := range lakeKinds {
		for _, harm := range Harms {
			b.Restart() // which also writes the audit log
			name := b.choose(files, kind)
			t.Logf("%s is %s: %s", kind.name, harm.Name, name)
			harness.Check(t, b.Stop())
			whole := read(t, files, name)
			replace(t, files, name, harm.Do(b.Rand, bytes.Clone(whole)))
			b.Restart()
			b.IsNeverWrong()
			if !kind.derived {
				b.namesDamage(name)
				replace(t, files, name, whole)
			}
			b.IsMended()
			b.Answers(b.Historic)
		}
	}
	b.KnowsRepeats()
}

func (b *Book) choose(files lake.Lake, kind lakeKind) string {
	s := b.AwaitIdle()
	listed, err := table.NewFiles(files, b.T.TempDir(), b.Config.Sizes).ExpandManifests(b.T.Context(), s.Files())
	harness.Check(b.T, err)
	maps.DeleteFunc(listed, func(_ string, file catalog.File) bool { return file.Packed })
	names := kind.files(s, slices.Sorted(maps.Keys(listed)))
	if len(names) == 0 && s.Cluster.Delivery > 500 {
		b.T.Fatalf("the book lacks %s", kind.name)
	} else if len(names) == 0 { // a repair leaves no bundles, and more deliveries bring them back
		for number := range uint64(10) {
			b.Load(fmt.Sprintf("pay_%d.csv", 100+s.Cluster.Delivery+number), b.payments(30))
		}
		b.Learn()
		return b.choose(files, kind)
	}
	return names[b.IntN(len(names))]
}

func (b *Book) namesDamage(name string) {
	job := b.Scrubbed()
	health, err := b.Health(harness.Context(b.T))
	if err != nil || job.Status != client.JobFailed || health.Healthy {
		b.T.Fatalf("the scrub is %s, and the status says %v: %v", job.Status, health.Attention, err)
	}
	harness.Has(b.T, job.Error, name, "put it back")
	harness.Has(b.T, strings.Join(health.Attention, "\n"), name, "put it back")
}

func read(t *testing.T, files lake.Lake, name string) []byte {
	file, err := files.Open(t.Context(), name)
	harness.Check(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	harness.Check(t, err)
	return content
}

func replace(t *testing.T, files lake.Lake, name string, content []byte) {
	harness.Check(t, files.Remove(t.Context(), name))
	if content != nil {
		local := filepath.Join(t.TempDir(), "content")
		harness.Check(t, os.WriteFile(local, content, 0o600))
		harness.Check(t, files.Put(t.Context(), name, local))
	}
}
