package api

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dossier/catalog"
	"dossier/coordinator/state"
	"dossier/node"
	"dossier/tests/harness"
)

func TestALargeOriginalIsCompressedAndComesBackByteForByte(t *testing.T) {
	n := start(t, func(c *node.Config) { c.Sizes.TidyDelay = 0 })
	n.UseModel("tables: {note: {key: [id], columns: {id: bigint}}}")
	var sent strings.Builder
	sent.WriteString("id,later\r\n")
	for i := range 40_000 {
		fmt.Fprintf(&sent, "%d,value %d\r\n", i, i%7)
	}
	id := n.Load("note.csv", sent.String()).ID
	var raw catalog.File
	n.Await("it is compressed", func(s *state.State) bool { raw = s.Delivery(id).Parts[0].Raw; return raw.CompressedBytes > 0 })
	path := filepath.Join(n.Config.Data, "lake", raw.Name)
	stored, err := os.ReadFile(path)
	harness.Check(t, err)
	if len(stored) > sent.Len()/2 {
		t.Errorf("%d bytes are stored for %d", len(stored), sent.Len())
	}
	comesBack := func() bool {
		var original bytes.Buffer
		return n.Original(harness.Context(t), id, 1, &original) == nil && original.String() == sent.String()
	}
	if !comesBack() {
		t.Error("the original differs")
	}
	n.UseModel("tables: {note: {key: [id], columns: {id: bigint, later: text}}}")
	n.AwaitRows("select count(*) from note where later = 'value 0'", "5715")

	stored[len(stored)/2] ^= 1
	harness.Check(t, os.WriteFile(path, stored, 0o600))
	if comesBack() {
		t.Error("the damage was not read")
	}
	n.Await("the damage is known", func(s *state.State) bool { return s.Damage.Get(raw.Name) != nil })
	harness.Check(t, os.WriteFile(path, []byte(sent.String()), 0o600))
	if !comesBack() {
		t.Error("the sender's copy does not stand in for it")
	}
}
